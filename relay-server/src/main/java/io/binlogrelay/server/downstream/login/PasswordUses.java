package io.binlogrelay.server.downstream.login;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.status.OldPasswordUse;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Remembers which password each client gave. Whether that is the old one is decided only when somebody asks: a replica
 * stays connected for months, and its password becomes the old one by a reload meanwhile. Thread-safe.
 */
final class PasswordUses {

    private static final int MAX_REMEMBERED_CLIENTS = 10_000;

    private record Client(String user, String host, String program) {}

    private record Use(Client client, PasswordHash password, Instant time) {

        OldPasswordUse shown(@Nullable Long connectionId, boolean accepted) {
            return new OldPasswordUse(client.user(), client.host(), client.program(), connectionId, time, accepted);
        }
    }

    private final Map<Long, Use> open = new ConcurrentHashMap<>();

    /** For clients that come and go, such as a nightly job. */
    private final Cache<Client, Use> latest = Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED_CLIENTS)
            .executor(Runnable::run)
            .build();

    void loggedIn(ClientConnection connection, String user, PasswordHash password) {
        Client client = new Client(user, connection.address().getHostString(), connection.program());
        Use use = new Use(client, password, Instant.now());
        latest.put(client, use);
        open.put(connection.id(), use);
        connection.channel().closeFuture().addListener(closed -> open.remove(connection.id()));
    }

    /** By account and host. */
    List<OldPasswordUse> old(Map<String, Account> accounts) {
        List<OldPasswordUse> found = new ArrayList<>();
        Set<Client> listed = new HashSet<>();
        open.forEach((connectionId, use) -> {
            Account account = accounts.get(use.client().user());
            if (account != null && !use.password().equals(account.login().password())) {
                found.add(use.shown(connectionId, isOld(use, account)));
                listed.add(use.client());
            }
        });
        for (Use use : latest.asMap().values()) {
            Account account = accounts.get(use.client().user());
            if (account != null && isOld(use, account) && !listed.contains(use.client())) {
                found.add(use.shown(null, true));
            }
        }
        found.sort(Comparator.comparing(OldPasswordUse::user)
                .thenComparing(OldPasswordUse::host)
                .thenComparing(OldPasswordUse::loggedIn));
        return found;
    }

    private static boolean isOld(Use use, Account account) {
        return use.password().equals(account.login().oldPassword())
                && !use.password().equals(account.login().password());
    }
}
