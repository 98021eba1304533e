package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.List;
import java.util.stream.Stream;

/** What came of asking one of the source's addresses. */
sealed interface Candidate {
    /** For the operator. */
    String describe();

    record Reached(Source source) implements Candidate {
        @Override
        public String describe() {
            return source.endpoint() + ": " + (source.facts().isWritable() ? "writable" : "read-only");
        }
    }

    record Failed(Endpoint endpoint, SyncFailure failure) implements Candidate {
        @Override
        public String describe() {
            return endpoint + ": " + failure.reason();
        }
    }

    /** The servers that were reached, in the same order. */
    static List<Source> sources(List<Candidate> candidates) {
        return candidates.stream()
                .flatMap(each -> each instanceof Reached reached ? Stream.of(reached.source()) : Stream.empty())
                .toList();
    }
}
