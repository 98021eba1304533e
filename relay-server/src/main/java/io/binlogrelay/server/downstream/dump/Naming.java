package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;

/** How one session names files. */
enum Naming {
    /** Plain in generation 1, qualified after it. */
    SERVED,
    /** For a client that asked for generation 1 by a qualified name: its names must not start to fall. */
    QUALIFIED,
    /** For another relay. */
    AS_STORED;

    static Naming of(Peer peer) {
        if (peer.mirror()) {
            return AS_STORED;
        }
        String file = Marker.fileOf(peer.request().file());
        return ServedName.parse(file).uuidPrefix() != null ? QUALIFIED : SERVED;
    }

    String of(Segment segment) {
        return of(segment.generation(), segment.name());
    }

    String of(Generation generation, String file) {
        return switch (this) {
            case SERVED -> generation.servedName(file);
            case QUALIFIED -> generation.qualifiedName(file);
            case AS_STORED -> file;
        };
    }
}
