package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.SealedJson;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.StoredObject;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.segment.Segment;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Judges each object that a relay writes or deletes. It keeps its own copies, which no fault touches. */
final class BucketCheck {
    private static final Duration GRACE = Duration.ofHours(1);

    /** Some bytes of a source's file. */
    private record Range(String origin, ModelFile file, long start, long end) {}

    private record Floor(String origin, KeyName file, Instant written) {}

    private final Scheduler scheduler;
    private final ModelCluster cluster;
    private final AgeKeys keys;
    private final FakeBucket copies;

    private final Map<String, Integer> everWritten = new HashMap<>();

    /** By origin and name. */
    private final Map<List<String>, ModelFile> sourceFiles = new HashMap<>();

    /** Of the parts and records that the bucket should have, by key. */
    private final Map<String, Range> ranges = new HashMap<>();

    private final Map<String, String> objectsByRecord = new HashMap<>();
    private final Map<String, ArchivedHistory> histories = new HashMap<>();
    private final List<Floor> floors = new ArrayList<>();
    private final Set<String> harmedKeys = new HashSet<>();

    BucketCheck(Scheduler scheduler, ModelCluster cluster, AgeKeys keys) {
        this.scheduler = scheduler;
        this.cluster = cluster;
        this.keys = keys;
        this.copies = new FakeBucket(scheduler);
    }

    void onPut(String key, byte[] bytes) throws IOException {
        Integer earlier = everWritten.put(key, Arrays.hashCode(bytes));
        scheduler.require(
                earlier == null || earlier == Arrays.hashCode(bytes),
                () -> key + " was written again with other bytes");
        copies.replace(key, bytes);
        String[] steps = key.split("/", 3);
        switch (steps[0]) {
            case "parts" -> ranges.put(key, read(new StoredObject(key, bytes.length, StoredObject.UNKNOWN)));
            case "records" -> {
                FileRecord record = SealedJson.decode(keys.decrypt(key, bytes), FileRecord.class);
                // A record that lands late may find its file expired and gone.
                if (copies.entry(record.object()) != null || !isBelowFloor(record.origin(), record.file(), GRACE)) {
                    scheduler.require(copies.entry(record.object()) != null, () -> key + " comes before its data");
                    ranges.put(key, read(record.stored()));
                    objectsByRecord.put(key, record.object());
                }
            }
            case "histories" -> histories.put(key, SealedJson.decode(keys.decrypt(key, bytes), ArchivedHistory.class));
            case "floors" -> {
                scheduler.count("floor", key);
                floors.add(new Floor(steps[1], KeyName.of(steps[2]), scheduler.instant()));
            }
            default -> {}
        }
        copies.clearRequests();
    }

    void onDelete(String key) {
        copies.remove(key);
        objectsByRecord.remove(key);
        objectsByRecord.forEach((record, object) -> scheduler.require(
                harmedKeys.contains(record) || !BucketContents.stemOf(object).equals(BucketContents.stemOf(key)),
                () -> key + " was deleted before its record"));
        Range gone = ranges.remove(key);
        if (gone == null || harmedKeys.contains(key)) {
            return;
        }
        if (isBelowFloor(gone.origin(), gone.file().name(), GRACE)) {
            scheduler.count("expired object deleted", key);
        } else if (isAbandoned(gone.origin())) {
            scheduler.count("object of an abandoned origin deleted", key);
        } else {
            scheduler.count("replaced part deleted", key);
            scheduler.require(
                    key.startsWith("parts/")
                            && ranges.entrySet().stream()
                                    .anyMatch(other -> other.getValue().file() == gone.file()
                                            && other.getValue().start() <= gone.start()
                                            && other.getValue().end() >= gone.end()
                                            && isOlder(
                                                    copies.entry(other.getKey()).modified(), GRACE)),
                    () -> key + " was deleted, and nothing has stood in for it for an hour");
        }
    }

    void onHarm(String key) {
        harmedKeys.add(key);
    }

    /** As they were written; without those that a relay has deleted since. */
    Map<String, byte[]> harmedObjects() {
        return copies.keys().stream().filter(harmedKeys::contains).collect(Collectors.toMap(key -> key, copies::bytes));
    }

    boolean isHarmed(String key) {
        return harmedKeys.contains(key);
    }

    /** Whether a fault has hit any object of the file, deleted since or not. */
    boolean isHarmed(ModelFile file) {
        return sourceFiles.entrySet().stream()
                .filter(each -> each.getValue() == file)
                .map(each -> "/" + String.join("/", each.getKey()))
                .anyMatch(name -> harmedKeys.stream().anyMatch(key -> key.contains(name)));
    }

    boolean isEachFileHarmed() {
        return ranges.values().stream().allMatch(range -> isHarmed(range.file()));
    }

    /** Of those that the bucket has of that relay's newest history. */
    boolean isEachFileHarmed(long serverId) {
        ArchivedHistory history = histories.values().stream()
                .filter(each -> each.serverId() == serverId)
                .max(Comparator.comparingLong(ArchivedHistory::revision))
                .orElseThrow();
        return ranges.values().stream()
                .filter(range -> includes(history, range.origin(), range.file().name()))
                .allMatch(range -> isHarmed(range.file()));
    }

    /** Whether any revision of that relay's history reaches the file. */
    boolean hasBeenInHistory(long serverId, Segment file) {
        return histories.values().stream()
                .filter(history -> history.serverId() == serverId)
                .flatMap(history -> history.generations().stream())
                .filter(generation -> generation.number() == file.generation().number())
                .flatMap(generation -> generation.runs().stream())
                .anyMatch(run -> run.includes(KeyName.of(file.name())));
    }

    boolean hasRecord(ModelFile file, long size) {
        return hasRecordFor(file, size, Duration.ZERO);
    }

    boolean hasOnlyShorterRecords(ModelFile file) {
        return !hasRecord(file, file.size())
                && objectsByRecord.keySet().stream()
                        .anyMatch(key -> ranges.get(key).file() == file);
    }

    boolean hasRecordFor(ModelFile file, long size, Duration time) {
        return objectsByRecord.keySet().stream()
                .anyMatch(key -> ranges.get(key).file() == file
                        && ranges.get(key).end() == size
                        && isOlder(copies.entry(key).modified(), time));
    }

    /** Whether a record has the file at that size, and no fault has hit it or its object. */
    boolean hasSoundRecord(ModelFile file, long size) {
        return objectsByRecord.entrySet().stream()
                .anyMatch(record -> ranges.get(record.getKey()).file() == file
                        && ranges.get(record.getKey()).end() == size
                        && !harmedKeys.contains(record.getKey())
                        && harmedKeys.stream()
                                .noneMatch(key -> key.startsWith(BucketContents.stemOf(record.getValue()))));
    }

    boolean hasFloors() {
        return !floors.isEmpty();
    }

    /** Whether a floor of one of its server's origins lies above the file. */
    boolean hasExpired(ModelLog log, String file) {
        return floors.stream()
                .anyMatch(floor ->
                        logOf(floor.origin()) == log && KeyName.of(file).isBefore(floor.file()));
    }

    private boolean isBelowFloor(String origin, String file, Duration since) {
        return floors.stream()
                .anyMatch(floor -> floor.origin().equals(origin)
                        && KeyName.of(file).isBefore(floor.file())
                        && isOlder(floor.written(), since));
    }

    /** Whether no relay whose newest history is under a week old has that origin in it. */
    private boolean isAbandoned(String origin) {
        return histories.values().stream()
                .collect(Collectors.toMap(
                        ArchivedHistory::serverId,
                        each -> each,
                        BinaryOperator.maxBy(Comparator.comparingLong(ArchivedHistory::revision))))
                .values()
                .stream()
                .filter(history -> !isOlder(Instant.ofEpochSecond(history.written()), Duration.ofDays(7)))
                .flatMap(history -> history.generations().stream())
                .noneMatch(generation -> generation.origin().equals(origin));
    }

    private boolean isOlder(Instant time, Duration age) {
        return !time.plus(age).isAfter(scheduler.instant());
    }

    private Range read(StoredObject object) throws IOException {
        ObjectReader reader = ObjectReader.open(copies, keys, object);
        Trailer trailer = reader.trailer();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        reader.stream(trailer.start(), out::write);
        byte[] bytes = out.toByteArray();
        int end = (int) trailer.end();
        ModelFile file = sourceFiles.computeIfAbsent(
                List.of(trailer.origin(), trailer.file()), first -> fileThatHolds(trailer, bytes));
        scheduler.require(
                file != null && holds(file, trailer, bytes),
                () -> object.key() + " has other bytes than its origin's file");
        scheduler.require(
                (end == file.size() || file.events().containsKey(end))
                        && file.transactions().stream().noneMatch(placed -> placed.start() < end && end < placed.end()),
                () -> object.key() + " ends inside a transaction");
        scheduler.require(
                histories.values().stream().anyMatch(history -> includes(history, trailer.origin(), trailer.file())),
                () -> object.key() + " comes before any history that has it");
        return new Range(trailer.origin(), file, trailer.start(), end);
    }

    private static boolean includes(ArchivedHistory history, String origin, String file) {
        return history.generations().stream()
                .filter(generation -> generation.origin().equals(origin))
                .flatMap(generation -> generation.runs().stream())
                .anyMatch(run -> run.includes(KeyName.of(file)));
    }

    private @Nullable ModelFile fileThatHolds(Trailer trailer, byte[] bytes) {
        return logOf(trailer.origin()).everyFile().stream()
                .filter(file -> file.name().equals(trailer.file()) && holds(file, trailer, bytes))
                .findFirst()
                .orElse(null);
    }

    private static boolean holds(ModelFile file, Trailer trailer, byte[] bytes) {
        return trailer.end() <= file.size()
                && Arrays.equals(file.bytes(), (int) trailer.start(), (int) trailer.end(), bytes, 0, bytes.length);
    }

    private ModelLog logOf(String origin) {
        return cluster.servers.stream()
                .map(server -> server.log)
                .filter(log -> cluster.servers.size() == 1
                        || origin.startsWith(log.uuid().toString()))
                .findFirst()
                .orElseThrow();
    }
}
