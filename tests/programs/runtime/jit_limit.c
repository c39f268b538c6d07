/* Prints the fusion limits that C sees, before and after it sets the CPU's. */
#include <kerntap/array.h>
#include <stdio.h>

int main(void) {
  printf("%d %d %d", kerntap_max_jit_length(), kerntap_max_jit_length_on(1),
         kerntap_max_jit_length_on(2));
  printf(" %d", kerntap_set_max_jit_length(0));
  printf(" %d", kerntap_max_jit_length_on(0));
  printf(" %d", kerntap_set_max_jit_length_on(0, 9));
  printf(" %d\n", kerntap_max_jit_length());
  return 0;
}
