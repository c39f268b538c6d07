/* Launches an OpenCL kernel inside a range, and marks a CPU launch beside it. With BY_PATH it opens
 * the recorder that its argument names, as the Python module does. Otherwise it is linked to one.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <kerntap/trace.h>

#ifdef BY_PATH
#define FIND(function) ((__typeof__(&function))dlsym(dlopen(argv[1], RTLD_NOW), #function))
#else
#define FIND(function) function
#endif

static cl_int launch(void) {
  const char* source = "kernel void tapped() {}";
  cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
  cl_device_id device = NULL;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  return clEnqueueTask(queue, clCreateKernel(program, "tapped", NULL), 0, NULL, NULL) |
         clFinish(queue);
}

int main(int argc, char** argv) {
  /* A second argument asks for the tap to be loaded before the recorder is opened. */
  cl_int status = argc > 2 ? launch() : CL_SUCCESS;
  FIND(kerntap_range_begin)("phase", NULL);
  status |= launch();
  FIND(kerntap_cpu_launch_begin)("marked", NULL);
  FIND(kerntap_cpu_launch_end)(NULL);
  FIND(kerntap_range_end)(NULL);
  return status != CL_SUCCESS;
}
