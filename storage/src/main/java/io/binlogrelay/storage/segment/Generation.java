package io.binlogrelay.storage.segment;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The files that came from one source, between two changes of source. Thread-safe; the {@link Catalog} changes it. */
public final class Generation {
    private final int number;
    private volatile Manifest manifest;
    private volatile Map<String, String> variables;
    private volatile @Nullable Instant lastCommit;

    public Generation(int number, Manifest manifest, Map<String, String> variables) {
        this.number = number;
        this.manifest = manifest;
        this.variables = Map.copyOf(variables);
    }

    public int number() {
        return number;
    }

    public Manifest manifest() {
        return manifest;
    }

    /** Whether this generation began where the one with that number ended. */
    public boolean follows(int before) {
        Manifest.Handover handover = manifest.handover();
        return handover != null && number - 1 - handover.skipped() == before;
    }

    /** The source's global variables when last read, by lower-case name. The same map until they change. */
    public Map<String, String> variables() {
        return variables;
    }

    /** Whether the source's {@code gtid_mode} was {@code ON} when its variables were last read. */
    public boolean hasGtidModeOn() {
        return "ON".equals(variables().get("gtid_mode"));
    }

    /** The name under which clients see one of the source's files. */
    public String servedName(String file) {
        return number == 1 ? file : qualifiedName(file);
    }

    /** A name that can mean no other generation's file. */
    public String qualifiedName(String file) {
        return ServedName.qualified(number, manifest.firstUuid(), file).toString();
    }

    /** The time of its last transaction. Null while it is the newest generation, or if its last file is unreadable. */
    @Nullable
    Instant lastCommit() {
        return lastCommit;
    }

    /** Another generation follows. */
    void endsAt(Instant lastTransaction) {
        lastCommit = lastTransaction;
    }

    void update(Manifest newManifest, Map<String, String> newVariables) {
        manifest = newManifest;
        variables = Map.copyOf(newVariables);
    }
}
