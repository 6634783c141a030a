/* Alone in its object file, so that the linker takes it only for a program without its own. */
#include <specpar/specpar.h>

int main(int argc, char **argv) {
    return sp_main(argc, argv);
}
