# Puts the style and the scripts into the report's page: cmake -DPAGE=FOLDER -DD3=FILE -DOUTPUT=FILE -P
#
# The scripts are modules, so that a linter can check each one. Here they become one, each after
# those that it imports, so their top-level names must differ.
cmake_minimum_required(VERSION 3.25)

function(add_module name)
  if(name IN_LIST added)
    return()
  endif()
  list(APPEND added ${name})
  file(READ "${PAGE}/${name}" text)
  string(REGEX MATCHALL "from \"\\./[a-z_]+\\.js" imports "${text}")
  list(TRANSFORM imports REPLACE ".*/" "")
  foreach(import IN LISTS imports)
    add_module(${import})
  endforeach()
  string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND SCRIPT "${text}")
  return(PROPAGATE added SCRIPT)
endfunction()

add_module(main.js)
file(READ "${PAGE}/style.css" STYLE)
file(READ "${D3}" LIBRARY)
file(READ "${PAGE}/page.html" page)
foreach(part IN ITEMS STYLE LIBRARY SCRIPT)
  string(REPLACE "/* ${part} */" "${${part}}" page "${page}")
endforeach()
file(WRITE "${OUTPUT}" "${page}")
