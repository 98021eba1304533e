package io.binlogrelay.server.simulation;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The object storage that the relays share, and its faults. Every change that a relay makes is shown to the check. */
final class ModelBucket {
    /** Of an age file. A change there would depend on keys that no seed decides. */
    private static final int AGE_HEADER_BYTES = 200;

    private static final long MAX_STALE_NANOS = 3 * Scheduler.SECOND;

    /** @param before null if the key was not there */
    private record Change(long nanos, String key, Bucket.@Nullable Entry before) {}

    final FakeBucket objects;

    private long lastStaleNanos = Long.MIN_VALUE / 2;
    final BucketCheck check;

    private final Scheduler scheduler;
    private final Spell down;
    private final Spell unreliable;
    private final Spell stale;

    /** Newest first. */
    private final Deque<Change> changes = new ArrayDeque<>();

    private final List<Runnable> lateWrites = new ArrayList<>();

    /** The only relay that cannot reach the bucket while it is down; null if none can. */
    private @Nullable RelayMachine cutOff;

    private boolean slow;
    private String slowFolder = "";
    private long uploadNanos;
    private boolean uploadsTimeOut;

    ModelBucket(Scheduler scheduler, BucketCheck check) {
        this.scheduler = scheduler;
        this.check = check;
        objects = new FakeBucket(scheduler);
        down = new Spell(scheduler);
        unreliable = new Spell(scheduler);
        stale = new Spell(scheduler);
    }

    Bucket clientOf(RelayProcess process) {
        return new Client(process);
    }

    /** From now on others may run during a request. */
    void takeTime() {
        slow = true;
    }

    /** As if each object in that folder were large. */
    void uploadIn(String folder, long nanos, boolean thenTimeOut) {
        slowFolder = folder;
        uploadNanos = nanos;
        uploadsTimeOut = thenTimeOut;
    }

    /** @param only null for every relay */
    void goDown(long nanos, @Nullable RelayMachine only) {
        scheduler.note("the bucket is down for " + nanos / Scheduler.MILLISECOND + " ms, for "
                + Objects.toString(only, "all"));
        cutOff = only;
        down.begin(nanos);
    }

    void loseReplies(long nanos) {
        unreliable.begin(nanos);
    }

    void listStaleKeys(long nanos) {
        stale.begin(nanos);
    }

    /** Flips, truncates, swaps or deletes a file's object, a part or a record. */
    void harm() {
        String folder = scheduler.anyOf(List.of("files/", "files/", "parts/", "records/"));
        List<String> keys = objects.keys().stream()
                .filter(key -> key.startsWith(folder) && objects.bytes(key).length > AGE_HEADER_BYTES)
                .toList();
        if (keys.isEmpty()) {
            return;
        }
        String key = scheduler.anyOf(keys);
        String other = scheduler.anyOf(keys);
        byte[] bytes = objects.bytes(key);
        int place = scheduler.random.nextInt(key.endsWith(".age") ? AGE_HEADER_BYTES : 0, bytes.length);
        check.onHarm(key);
        int way = scheduler.random.nextInt(4);
        if (way == 0) {
            scheduler.count(Fault.DELETED_OBJECT, key);
            objects.remove(key);
        } else if (way == 1) {
            scheduler.count(Fault.TRUNCATED_OBJECT, key);
            objects.replace(key, Arrays.copyOf(bytes, place));
        } else if (way == 2 && !other.equals(key)) {
            scheduler.count(Fault.SWAPPED_OBJECTS, key + " and " + other);
            check.onHarm(other);
            objects.replace(key, objects.bytes(other));
            objects.replace(other, bytes);
        } else {
            scheduler.count(Fault.FLIPPED_OBJECT, key + ":" + place);
            bytes[place] ^= (byte) (1 << scheduler.random.nextInt(8));
            objects.replace(key, bytes);
        }
    }

    /** A relay may act on a listing some seconds after it was made. */
    boolean listsStaleKeys() {
        return hasListedStaleKeysSince(scheduler.nanoTime() - 5 * Scheduler.SECOND);
    }

    boolean hasListedStaleKeysSince(long nanos) {
        return stale.lasts() || lastStaleNanos > nanos;
    }

    /** As an admin would, from a copy of the bucket. */
    void restoreHarmed() {
        check.harmedObjects().forEach(objects::replace);
    }

    void heal() {
        slow = false;
        down.end();
        unreliable.end();
        stale.end();
        landLateWrites();
    }

    void landLateWrites() {
        lateWrites.forEach(Runnable::run);
        lateWrites.clear();
    }

    /** @param bytes null to delete it */
    private void land(String key, byte @Nullable [] bytes) {
        try {
            changes.addFirst(new Change(scheduler.nanoTime(), key, objects.entry(key)));
            while (changes.getLast().nanos() < scheduler.nanoTime() - MAX_STALE_NANOS) {
                changes.removeLast();
            }
            scheduler.note((bytes == null ? "the bucket loses " : "the bucket gets ") + key);
            if (bytes == null) {
                check.onDelete(key);
                objects.delete(key);
            } else {
                check.onPut(key, bytes);
                objects.put(key, bytes, bytes.length);
            }
        } catch (IOException e) {
            scheduler.fail(new AssertionError("the check cannot read " + key + ": " + e, e));
        }
    }

    /** The listing as it was a moment ago. The next may be older still. */
    private Bucket.Listed outdated(Bucket.Listed now, String prefix, String after) {
        long then = scheduler.nanoTime() - scheduler.upTo(MAX_STALE_NANOS);
        Map<String, Bucket.Entry> entries = new TreeMap<>();
        now.entries().forEach(entry -> entries.put(entry.key(), entry));
        for (Change change : changes) {
            if (change.nanos() > then
                    && change.key().startsWith(prefix)
                    && change.key().compareTo(after) > 0) {
                stale.strike(Fault.STALE_LISTING, prefix);
                lastStaleNanos = scheduler.nanoTime();
                entries.compute(change.key(), (key, entry) -> change.before());
            }
        }
        return new Bucket.Listed(List.copyOf(entries.values()), false);
    }

    private final class Client implements Bucket {
        private final RelayProcess process;

        Client(RelayProcess process) {
            this.process = process;
        }

        @Override
        public Listed list(String prefix, String after) throws BucketException {
            send();
            Listed listed = objects.list(prefix, after);
            return reply(stale.lasts() && !listed.more() ? outdated(listed, prefix, after) : listed);
        }

        @Override
        public byte[] get(String key, long offset, int length) throws BucketException, DamagedObjectException {
            send();
            return reply(objects.get(key, offset, length));
        }

        @Override
        public void put(String key, byte[] bytes, int length) throws BucketException {
            change(key, Arrays.copyOf(bytes, length));
        }

        @Override
        public Upload upload(String key) {
            throw new UnsupportedOperationException("no file of the model needs more than one piece");
        }

        @Override
        public void delete(String key) throws BucketException {
            change(key, null);
        }

        @Override
        public List<Unfinished> unfinished() throws BucketException {
            send();
            return reply(objects.unfinished());
        }

        @Override
        public void abort(Unfinished upload) throws BucketException {
            send();
            objects.abort(upload);
        }

        @Override
        public void close() {}

        private void change(String key, byte @Nullable [] bytes) throws BucketException {
            scheduler.require(
                    process.machine.archive.role == ArchiveSide.Role.WRITES,
                    () -> process + " may only read, and changes " + key);
            send();
            if (uploadNanos > 0 && bytes != null && key.startsWith(slowFolder)) {
                process.patient.await(uploadNanos);
                requireLife();
                if (uploadsTimeOut) {
                    throw new BucketException("the request timed out", null);
                }
            }
            if (unreliable.lasts() && scheduler.oneIn(4)) {
                scheduler.count(Fault.LATE_WRITE, process + " " + key);
                Runnable write = () -> land(key, bytes);
                lateWrites.add(write);
                scheduler.after(scheduler.upTo(10 * Scheduler.SECOND), () -> {
                    if (lateWrites.remove(write)) {
                        write.run();
                    }
                });
                throw new BucketException("the request timed out", null);
            }
            land(key, bytes);
            reply(key);
        }

        private void send() throws BucketException {
            boolean follows = process.machine.archive.role == ArchiveSide.Role.FOLLOWS
                    || process.core.archive().isRestoring();
            scheduler.require(
                    scheduler.isRunning(process.patient) || (follows && scheduler.isRunning(process.writer)),
                    () -> process + " calls the bucket on a thread that must not wait for it");
            travel();
            if (down.lasts() && (cutOff == null || cutOff == process.machine)) {
                down.strike(Fault.BUCKET_DOWN, process);
                if (slow && scheduler.oneIn(8)) {
                    scheduler.count(Fault.HUNG_REQUEST, process);
                    process.patient.await(RelayProcess.TIMEOUT.toNanos());
                    requireLife();
                }
                throw new BucketException("the bucket is down", null);
            }
        }

        private <T> T reply(T result) throws BucketException {
            travel();
            if (unreliable.lasts() && scheduler.oneIn(6)) {
                scheduler.count(Fault.LOST_REPLY, process);
                throw new BucketException("the reply was lost", null);
            }
            return result;
        }

        private void travel() {
            if (slow && scheduler.oneIn(6)) {
                process.patient.await(scheduler.upTo(200 * Scheduler.MILLISECOND));
            }
            requireLife();
        }

        private void requireLife() {
            if (process.machine.process != process) {
                throw process.machine.disk.kill();
            }
        }
    }
}
