package io.binlogrelay.server.archive.format;

import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import java.util.List;
import java.util.Map;

/**
 * One generation of an {@link ArchivedHistory}.
 *
 * @param origin the folder of its files: the source's uuid, and how often that server's files had begun anew. Empty only in
 *     the data folder's copy, before the bucket has been asked
 * @param breaks how many breaks an admin had accepted by its start. Relays that share files agree on it
 * @param properties the text of its {@code source.properties}
 * @param runs oldest first; more than one if the source changed its base name
 */
public record ArchivedGeneration(
        int number, String origin, int breaks, String properties, Map<String, String> variables, List<FileRun> runs) {

    public Manifest manifest() {
        return Manifest.decode(properties);
    }

    /** Whether this describes that generation of a store, and not merely one with its number. */
    public boolean describes(Generation stored) {
        Manifest manifest = manifest();
        Manifest.Handover handover = manifest.handover();
        Manifest.Handover other = stored.manifest().handover();
        return number == stored.number()
                && manifest.firstUuid().equals(stored.manifest().firstUuid())
                && (handover == null ? other == null : other != null && handover.isSameAs(other));
    }

    public FileRun lastRun() {
        return runs.get(runs.size() - 1);
    }

    public ArchivedGeneration withRuns(List<FileRun> others) {
        return new ArchivedGeneration(number, origin, breaks, properties, variables, others);
    }
}
