package io.binlogrelay.server.config;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** An entry of allowed_networks. Unlike Netty's rule it can be compared, so a reload can tell that it has changed. */
public record AllowedNetwork(InetAddress address, int prefixBits) {
    public boolean matches(InetSocketAddress client) {
        return new IpSubnetFilterRule(address, prefixBits, IpFilterRuleType.ACCEPT).matches(client);
    }
}
