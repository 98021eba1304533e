package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.ServerGoneException;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.List;
import java.util.stream.Stream;

/** What came of asking one of the source's addresses. */
sealed interface Candidate {
    /** For the operator. */
    String describe();

    /** Whether it was seen to be read-only or gone. A server that merely lets nobody in may be taking writes. */
    boolean takesNoWrites();

    record Reached(Source source) implements Candidate {
        @Override
        public String describe() {
            return source.endpoint() + ": " + (source.facts().isWritable() ? "writable" : "read-only");
        }

        @Override
        public boolean takesNoWrites() {
            return !source.facts().isWritable();
        }
    }

    record Failed(Endpoint endpoint, SyncFailure failure) implements Candidate {
        @Override
        public String describe() {
            return endpoint + ": " + failure.reason();
        }

        @Override
        public boolean takesNoWrites() {
            return failure.getCause() instanceof ServerGoneException;
        }
    }

    /** The servers that were reached, in the same order. */
    static List<Source> sources(List<Candidate> candidates) {
        return candidates.stream()
                .flatMap(each -> each instanceof Reached reached ? Stream.of(reached.source()) : Stream.empty())
                .toList();
    }
}
