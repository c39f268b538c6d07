// An MPI job in which one rank is slow at `solve` and another at `pack`: mpi_job SLOW [CRASHING]
#include <kerntap/trace.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static void launch(const char* name, long milliseconds, int crashes) {
  const struct timespec length = {.tv_nsec = milliseconds * 1000000};
  kerntap_cpu_launch_begin(name, NULL);
  nanosleep(&length, NULL);
  if (crashes) {
    abort();
  }
  kerntap_cpu_launch_end(NULL);
}

int main(int argc, char** argv) {
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const long slow = strtol(argv[1], NULL, 10);
  const long crashing = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
  int total = 0;
  for (int step = 0; step < 5; ++step) {
    launch("pack", rank == 0 ? 40 : 1, 0);
    launch("solve", rank == slow ? 150 : 10, rank == crashing && step == 3);
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  printf("total %d\n", total);
  return MPI_Finalize();
}
