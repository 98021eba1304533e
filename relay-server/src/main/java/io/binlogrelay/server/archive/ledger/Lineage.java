package io.binlogrelay.server.archive.ledger;

import io.binlogrelay.server.archive.format.ArchivedGeneration;

/** Where a generation's files lie in the bucket. The components are those of {@link ArchivedGeneration}. */
public record Lineage(String origin, int breaks) {

    public static Lineage of(ArchivedGeneration generation) {
        return new Lineage(generation.origin(), generation.breaks());
    }
}
