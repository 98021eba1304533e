/*
 * Preloaded into mysqld, which keeps no count of errors for 127.0.0.1. A client that connects to 127.0.0.2 then seems to
 * come from there. No address has a name, so that no query goes to a name server.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

int getpeername(int fd, __SOCKADDR_ARG peer, socklen_t *size) {
    __typeof__(getpeername) *real = dlsym(RTLD_NEXT, "getpeername");
    struct sockaddr_in local;
    socklen_t local_size = sizeof local;
    int result = real(fd, peer, size);
    if (result == 0 && getsockname(fd, &local, &local_size) == 0 && local.sin_family == AF_INET) {
        peer.__sockaddr_in__->sin_addr = local.sin_addr;
    }
    return result;
}

int getnameinfo(const struct sockaddr *address, socklen_t size, char *host, socklen_t host_size, char *service,
                socklen_t service_size, int flags) {
    __typeof__(getnameinfo) *real = dlsym(RTLD_NEXT, "getnameinfo");
    if (flags & NI_NAMEREQD) {
        return EAI_NONAME;
    }
    return real(address, size, host, host_size, service, service_size, flags | NI_NUMERICHOST);
}
