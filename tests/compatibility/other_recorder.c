/* Stands in for the libkerntap_trace of another release. It prints each call that reaches it, and
 * its private functions abort, as those of another release might when today's taps call them. */
#include <kerntap/trace.h>
#include <stdio.h>
#include <stdlib.h>

void kerntap_range_begin(const char* name, const kerntap_facts* facts) {
  printf("the copy got %s\n", name);
}
void kerntap_range_end(const kerntap_facts* late) {}

void kerntap_cpu_launch_begin(const char* name, const kerntap_facts* facts) {
  printf("the copy got %s\n", name);
}
void kerntap_cpu_launch_end(const kerntap_facts* late) {}

void kerntap_recorder_enabled(void) {
  abort();
}
void kerntap_recorder_launch(void) {
  abort();
}

#ifdef IS_FROM_THE_FUTURE
void kerntap_not_yet_invented(void) {}
#endif
