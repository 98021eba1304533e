package io.binlogrelay.server.upstream.source;

import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.ServedName;
import java.util.UUID;

/**
 * A run of one MySQL server's files that a source offers. A MySQL source offers its own; a relay, each of its
 * generations.
 *
 * @param firstFile the oldest one, under the origin's name; empty for a MySQL source, to which an empty name means
 *     its oldest file
 */
public record Origin(int generation, Manifest manifest, String firstFile, boolean viaRelay) {
    public UUID uuid() {
        return manifest.uuid();
    }

    /** The name to put into a dump request. A parent relay needs one that says which generation is meant. */
    public String nameToAsk(String file) {
        return viaRelay
                ? ServedName.qualified(generation, manifest.firstUuid(), file).toString()
                : file;
    }
}
