// Functions of complex numbers, as code on their parts. Branch cuts and the signs of zeros follow
// C. Where a part is infinite or a step overflows, a result may be NaN where C's is not.
#pragma once

#include "array/code/code.hpp"

namespace kerntap::fusion::complex {

Value abs(Term z);
Term multiply(Term a, Term b);
Term divide(Term a, Term b);
Term pow(Term base, Term exponent);
Term sign(Term z);

Term sqrt(Term z);
Term exp(Term z);
Term exp2(Term z);
Term expm1(Term z);
Term log(Term z);
Term log2(Term z);
Term log10(Term z);
Term log1p(Term z);

Term sin(Term z);
Term cos(Term z);
Term tan(Term z);
Term asin(Term z);
Term acos(Term z);
Term atan(Term z);
Term sinh(Term z);
Term cosh(Term z);
Term tanh(Term z);
Term asinh(Term z);
Term acosh(Term z);
Term atanh(Term z);

}  // namespace kerntap::fusion::complex
