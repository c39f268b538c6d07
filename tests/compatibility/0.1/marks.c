#include <kerntap/trace.h>
#include <stdio.h>

int main(void) {
  const kerntap_facts facts = {.m = 8, .flops = 16};
  kerntap_range_begin("phase", NULL);
  kerntap_cpu_launch_begin("scale", &facts);
  kerntap_cpu_launch_end(NULL);
  kerntap_range_end(NULL);
  printf("%g flops\n", kerntap_total_flops());
  return 0;
}
