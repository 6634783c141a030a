/* A program that only counts itself; or, given a port, holds that for 100 ms first. */
#include "bench/peers/work.h"

#include <arpa/inet.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc < 2)
        return !work_nothing();
    struct sockaddr_in address = {AF_INET, htons((uint16_t)strtol(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    return bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) != 0 ||
           !work_sleep(100);
}
