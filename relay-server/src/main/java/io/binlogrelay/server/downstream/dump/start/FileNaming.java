package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;

/** Which of its names a file has in one dump. {@link ServedName} describes plain and qualified names. */
public enum FileNaming {
    /** Plain in generation 1, qualified after it. */
    SERVED,
    /** For a client that asked by a qualified name. A plain one would sort lower, which breaks a replica. */
    QUALIFIED,
    /** The source's own names, for a child relay. */
    AS_STORED;

    public static FileNaming of(DumpPeer peer) {
        if (peer.childRelay()) {
            return AS_STORED;
        }
        String file = RewindMarker.requestedPlace(peer.request()).file();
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
