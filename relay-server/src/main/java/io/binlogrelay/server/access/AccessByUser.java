package io.binlogrelay.server.access;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What each account may read now. A connection keeps the account that it logged in with, but must not outlast a reload
 * that narrows this. An account that has left the config keeps what it last had. Thread-safe.
 */
public final class AccessByUser {
    private final Map<String, Access> reloaded = new ConcurrentHashMap<>();

    public void set(String user, Access access) {
        reloaded.put(user, access);
    }

    public Access current(String user, Access atLogin) {
        return reloaded.getOrDefault(user, atLogin);
    }
}
