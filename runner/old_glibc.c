// Since glibc 2.34 a program's start-up code asks for a new version of this function, and so does not start
// on older systems. The build sends that call here. The old version serves a program that has no
// constructors.

#include <stdlib.h>

#define PARAMETERS                                                                                           \
  void *main, int count, char **arguments, void *init, void *fini, void *loader_fini, void *stack
int old_start_main(PARAMETERS);

#if defined(__GLIBC__) && defined(__x86_64__)
__asm__(".symver old_start_main,__libc_start_main@GLIBC_2.2.5");
#elif defined(__GLIBC__) && defined(__aarch64__)
__asm__(".symver old_start_main,__libc_start_main@GLIBC_2.17");
#else
int old_start_main(PARAMETERS) __asm__("__real___libc_start_main");
#endif

int __wrap___libc_start_main(PARAMETERS) {
  return old_start_main(main, count, arguments, init, fini, loader_fini, stack);
}
