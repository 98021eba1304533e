package io.binlogrelay.server.config;

import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads addresses and networks without asking DNS. Errors do not quote the text, which may be user:password@host. */
final class Addresses {
    private static final Pattern ENDPOINT =
            Pattern.compile("(?:\\[(?<v6>[^]]+)]|(?<name>[\\w.-]{1,253}))(?::(?<port>\\d{1,5}))?");
    private static final Pattern NETWORK = Pattern.compile("([^/]+)(?:/(\\d{1,3}))?");
    private static final Pattern ONLY_DIGITS_AND_DOTS = Pattern.compile("[\\d.]+");

    /** NetUtil would do, but it starts the logging library, which adds over 100 ms to the status command. */
    private static final Pattern IPV4 = Pattern.compile("((25[0-5]|2[0-4]\\d|[01]?\\d?\\d)(\\.(?!$)|$)){4}");

    private static final int MAX_PORT = 65_535;

    private Addresses() {}

    /** @param minPort 0 where the system may pick a port */
    static Endpoint endpoint(String text, int defaultPort, int minPort) {
        Matcher parts = ENDPOINT.matcher(text.strip());
        if (!parts.matches() || !isHost(parts)) {
            throw new IllegalArgumentException(
                    "must be \"host:port\", such as \"127.0.0.1:%1$d\" or \"[::1]:%1$d\"".formatted(defaultPort));
        }
        int port = parts.group("port") == null ? defaultPort : Integer.parseInt(parts.group("port"));
        if (port < minPort || port > MAX_PORT) {
            throw new IllegalArgumentException("the port must be from " + minPort + " to " + MAX_PORT);
        }
        return new Endpoint(parts.group(parts.group("v6") == null ? "name" : "v6"), port);
    }

    static AllowedNetwork network(String text) {
        Matcher parts = NETWORK.matcher(text.strip());
        InetAddress address = parts.matches() ? NetUtil.createInetAddressFromIpAddressString(parts.group(1)) : null;
        if (address == null) {
            throw new IllegalArgumentException(
                    "must be an IP address or a network such as \"10.1.0.0/16\"; host names and wildcards are not supported");
        }
        int addressBits = address.getAddress().length * Byte.SIZE;
        int prefixBits = parts.group(2) == null ? addressBits : Integer.parseInt(parts.group(2));
        if (prefixBits > addressBits) {
            throw new IllegalArgumentException("the number after / must be at most " + addressBits);
        }
        return new AllowedNetwork(address, prefixBits);
    }

    private static boolean isHost(Matcher parts) {
        String name = parts.group("name");
        if (name == null) {
            return NetUtil.isValidIpV6Address(parts.group("v6"));
        }
        // The resolver would take a lone port, "3307", for the address 0.0.12.235.
        return !ONLY_DIGITS_AND_DOTS.matcher(name).matches()
                || IPV4.matcher(name).matches();
    }
}
