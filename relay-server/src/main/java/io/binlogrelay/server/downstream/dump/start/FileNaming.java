package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;

/** How one session names files. */
public enum FileNaming {
    /** Plain in generation 1, qualified after it. */
    SERVED,
    /** For a client that asked for generation 1 by a qualified name: its names must not start to fall. */
    QUALIFIED,
    /** For another relay. */
    AS_STORED;

    public static FileNaming of(DumpPeer peer) {
        if (peer.mirror()) {
            return AS_STORED;
        }
        String file = RewindMarker.fileOf(peer.request().file());
        return ServedName.parse(file).uuidPrefix() != null ? QUALIFIED : SERVED;
    }

    public String of(Segment segment) {
        return of(segment.generation(), segment.name());
    }

    public String of(Generation generation, String file) {
        return switch (this) {
            case SERVED -> generation.servedName(file);
            case QUALIFIED -> generation.qualifiedName(file);
            case AS_STORED -> file;
        };
    }
}
