/* A program that does nothing but count itself. */
#include "bench/peers/work.h"

int main(void) {
    return !work_nothing();
}
