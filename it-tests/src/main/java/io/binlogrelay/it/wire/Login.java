package io.binlogrelay.it.wire;

/** An account. The three constants exist on every server that the fixtures start. */
public record Login(String user, String password) {
    /** What a relay logs in to its source with: replication grants only. */
    public static final Login SYNCER = new Login("repl", "repl-secret");
    /** What replicas and dump clients log in with: replication grants only. */
    public static final Login REPLICA = new Login("replica", "replica-secret");
    /** All privileges on mysqld; {@code admin = true} on a relay. */
    public static final Login ADMIN = new Login("admin", "admin-secret");
}
