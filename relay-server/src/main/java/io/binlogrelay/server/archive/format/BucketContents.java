package io.binlogrelay.server.archive.format;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.ObjectWriter;
import io.binlogrelay.server.archive.object.StoredObject;
import io.binlogrelay.server.archive.object.Trailer;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The archive's objects by what they are. Whatever is read is checked against its key, so that two objects which have
 * changed places are both refused. Thread-safe; every method but {@link #useKeys} waits for the bucket.
 */
public final class BucketContents {
    public static final int FORMAT = 1;
    public static final String FORMAT_KEY = "format";

    private static final Logger LOG = LoggerFactory.getLogger(BucketContents.class);

    /** A history with four sets of 100,000 server uuids each fits. */
    private static final int MAX_DOCUMENT_BYTES = 64 << 20;

    private static final String HISTORIES = "histories/";
    private static final Pattern HISTORY_KEY =
            Pattern.compile(HISTORIES + "(\\d{10})/(\\d{15})\\.\\d{10}-[0-9a-f]{16}\\.json(\\.age)?");

    private record RecordPage(List<FileRecord> records) {}

    /**
     * One request's worth of a listing.
     *
     * @param completeBelow the number of the first file whose keys may not all be here
     */
    public record KeyBatch(List<FileKey> keys, long completeBelow) {}

    private final Bucket bucket;
    private final long serverId;
    private final LongSupplier random;
    private volatile AgeKeys keys;

    private volatile Set<Long> outdatedHistories = Set.of();

    /** The newest of each relay, by key. Objects never change. */
    private volatile Map<String, ArchivedHistory> knownHistories = Map.of();

    /** @param random gives the bits that make each key new */
    public BucketContents(Bucket bucket, AgeKeys keys, long serverId, LongSupplier random) {
        this.bucket = bucket;
        this.keys = keys;
        this.serverId = serverId;
        this.random = random;
    }

    public Bucket bucket() {
        return bucket;
    }

    public long serverId() {
        return serverId;
    }

    public void useKeys(AgeKeys reloaded) {
        keys = reloaded;
    }

    /**
     * Whether the prefix holds an archive.
     *
     * @throws BucketException also if it is one that this release cannot read
     */
    public boolean exists() throws BucketException {
        String found;
        try {
            found = new String(bucket.get(FORMAT_KEY, 0, 64), US_ASCII).strip();
        } catch (DamagedObjectException e) {
            return false;
        }
        if (found.equals(Integer.toString(FORMAT))) {
            return true;
        }
        throw new BucketException(
                found.matches("[1-9]\\d{0,8}")
                        ? "the archive has format %s, and this relay knows format %d. Run a newer binlog-relay"
                                .formatted(found, FORMAT)
                        : "the object 'format' under archive.url is not an archive's. Use another prefix, or restore that object",
                null);
    }

    public void create() throws BucketException {
        put(FORMAT_KEY, (FORMAT + "\n").getBytes(US_ASCII));
    }

    /** The newest sound history of each relay, by rising server_id. */
    public List<ArchivedHistory> histories() throws IOException {
        Map<String, ArchivedHistory> newest = new LinkedHashMap<>();
        Set<Long> outdated = new HashSet<>();
        for (List<Bucket.Entry> revisions : historyRevisions().values()) {
            DamagedObjectException damage = null;
            for (int i = revisions.size() - 1; i >= 0; i--) {
                try {
                    ArchivedHistory sound = history(revisions.get(i));
                    newest.put(revisions.get(i).key(), sound);
                    if (damage != null) {
                        outdated.add(sound.serverId());
                    }
                    damage = null;
                    break;
                } catch (DamagedObjectException e) {
                    LOG.warn("{}; the revision before it is used", e.getMessage());
                    damage = damage != null ? damage : e;
                }
            }
            if (damage != null) {
                throw new BucketException(
                        damage.getMessage() + ", and so does every earlier revision. Restore one, or delete them all",
                        damage);
            }
        }
        knownHistories = newest;
        outdatedHistories = outdated;
        return List.copyOf(newest.values());
    }

    /** The server_ids for which {@link #histories} last had to pass over a damaged revision. Never waits. */
    public Set<Long> outdatedHistories() {
        return outdatedHistories;
    }

    /** By server_id, each list oldest first. */
    public Map<Long, List<Bucket.Entry>> historyRevisions() throws BucketException {
        Map<Long, List<Bucket.Entry>> revisions = new TreeMap<>();
        for (Bucket.Entry entry : bucket.listAll(HISTORIES, "")) {
            Matcher key = HISTORY_KEY.matcher(entry.key());
            if (key.matches()) {
                revisions
                        .computeIfAbsent(Long.parseLong(key.group(1)), first -> new ArrayList<>())
                        .add(entry);
            }
        }
        return revisions;
    }

    public void write(ArchivedHistory history) throws BucketException {
        putDocument(historyStem(history) + token(), history);
    }

    /** The objects of that kind for the file and for the later ones of its base, in order. */
    public List<FileKey> listFrom(FileKey.Kind kind, String origin, KeyName file) throws BucketException {
        String folder = kind.prefix(origin);
        return ofBase(kind, bucket.listAll(folder + file.base() + ".", folder + file), file);
    }

    /** As {@link #listFrom}, by one request. */
    public KeyBatch listSomeFrom(FileKey.Kind kind, String origin, KeyName file) throws BucketException {
        String folder = kind.prefix(origin);
        Bucket.Listed listed = bucket.list(folder + file.base() + ".", folder + file);
        List<FileKey> found = ofBase(kind, listed.entries(), file);
        if (!listed.more()) {
            return new KeyBatch(found, Long.MAX_VALUE);
        }
        long last = found.isEmpty()
                ? file.number()
                : found.get(found.size() - 1).file().number();
        // One file may fill a whole request, and so may those of a base that begins like this one.
        return last == file.number()
                ? new KeyBatch(listFrom(kind, origin, file), Long.MAX_VALUE)
                : new KeyBatch(
                        found.stream().filter(key -> key.file().number() < last).toList(), last);
    }

    /** The records or the parts of one file. */
    public List<FileKey> listOf(FileKey.Kind kind, String origin, KeyName file) throws BucketException {
        return parsed(kind, bucket.listAll(kind.prefix(origin) + file + (kind == FileKey.Kind.PARTS ? "/" : "."), ""))
                .stream()
                .filter(key -> key.file().equals(file))
                .toList();
    }

    /** @param origin empty for all of them */
    public List<FileKey> listAll(FileKey.Kind kind, String origin) throws BucketException {
        return parsed(kind, bucket.listAll(origin.isEmpty() ? kind.folder() : kind.prefix(origin), ""));
    }

    public FileRecord record(FileKey key) throws IOException {
        FileRecord record = document(key.entry(), FileRecord.class);
        if (!belongs(record, key, key.file().number()) || record.size() != key.end()) {
            throw new DamagedObjectException(key.key(), "is the record of another file");
        }
        return record;
    }

    public void write(FileRecord record) throws BucketException {
        putDocument(sizedStem(FileKey.Kind.RECORDS, record.origin(), record.file(), record.size()), record);
    }

    /** In the order of their files. */
    public List<FileRecord> page(FileKey key) throws IOException {
        List<FileRecord> records = document(key.entry(), RecordPage.class).records();
        if (records == null || !records.stream().allMatch(record -> belongs(record, key, key.end()))) {
            throw new DamagedObjectException(key.key(), "is the page of other files");
        }
        return records;
    }

    /** @param records of one run, in order */
    public void writePage(List<FileRecord> records) throws BucketException {
        FileRecord first = records.get(0);
        String last = KeyName.of(records.get(records.size() - 1).file()).toString();
        String range = KeyName.of(first.file()) + "-" + last.substring(last.lastIndexOf('.') + 1);
        putDocument(FileKey.Kind.PAGES.prefix(first.origin()) + range + "." + token(), new RecordPage(records));
    }

    public Floors floors() throws BucketException {
        return new Floors(listAll(FileKey.Kind.FLOORS, ""));
    }

    public void writeFloor(String origin, KeyName file) throws BucketException {
        put(FileKey.Kind.FLOORS.prefix(origin) + file, new byte[0]);
    }

    public ObjectWriter newFile(String origin, String file, long size, boolean compress) {
        return new ObjectWriter(bucket, keys, sizedStem(FileKey.Kind.FILES, origin, file, size), compress);
    }

    public ObjectWriter newPart(String origin, String file, long start, long end) {
        String stem = FileKey.Kind.PARTS.prefix(origin) + KeyName.of(file) + "/" + padded(start) + "-" + padded(end)
                + "." + token();
        return new ObjectWriter(bucket, keys, stem, true);
    }

    /** The key of a part that has just been written. */
    public static FileKey keyOf(StoredObject part, Instant now) {
        return requireNonNull(FileKey.parse(FileKey.Kind.PARTS, new Bucket.Entry(part.key(), part.sizeBytes(), now)));
    }

    /** A file's key without its endings. An uncompressed file has it in common with its trailer. */
    public static String stemOf(String key) {
        return key.replaceFirst("(-[0-9a-f]{16})\\.[a-z.]+$", "$1");
    }

    /** Reads the trailer of a record's object. */
    public ObjectReader open(FileRecord record) throws IOException {
        ObjectReader reader = open(record.stored(), record.origin(), KeyName.of(record.file()), 0, record.size());
        if (!reader.trailer().endHash().equals(record.sha256())
                || reader.trailer().index() == null) {
            throw new DamagedObjectException(record.object(), "holds other bytes than its record says");
        }
        return reader;
    }

    /** Reads the trailer of a part. */
    public ObjectReader open(FileKey part) throws IOException {
        return open(part.object(), part.origin(), part.file(), part.start(), part.end());
    }

    private ObjectReader open(StoredObject object, String origin, KeyName file, long start, long end)
            throws IOException {
        ObjectReader reader = ObjectReader.open(bucket, keys, object);
        Trailer trailer = reader.trailer();
        if (!trailer.origin().equals(origin)
                || !KeyName.of(trailer.file()).equals(file)
                || trailer.start() != start
                || trailer.end() != end) {
            throw new DamagedObjectException(object.key(), "holds another file or range than its key says");
        }
        return reader;
    }

    private ArchivedHistory history(Bucket.Entry entry) throws IOException {
        ArchivedHistory known = knownHistories.get(entry.key());
        ArchivedHistory history = known != null ? known : document(entry, ArchivedHistory.class);
        if (!entry.key().startsWith(historyStem(history))) {
            throw new DamagedObjectException(entry.key(), "is another history than its key says");
        }
        return history;
    }

    /** Another kind of document in this place would have none of these. */
    private static boolean belongs(FileRecord record, FileKey key, long lastNumber) {
        if (!key.origin().equals(record.origin())) {
            return false;
        }
        KeyName name = KeyName.of(record.file());
        return name.base().equals(key.file().base())
                && name.number() >= key.file().number()
                && name.number() <= lastNumber;
    }

    private <T> T document(Bucket.Entry entry, Class<T> type) throws IOException {
        byte[] stored = bucket.get(entry.key(), 0, (int) Math.max(1, Math.min(entry.sizeBytes(), MAX_DOCUMENT_BYTES)));
        T document = SealedJson.decode(keys.decrypt(entry.key(), stored), type);
        if (document == null) {
            throw new DamagedObjectException(entry.key(), "fails its checksum");
        }
        return document;
    }

    private void putDocument(String stem, Object document) throws BucketException {
        AgeKeys current = keys;
        put(stem + (current.encrypts() ? ".json.age" : ".json"), current.encrypt(SealedJson.encode(document)));
    }

    private void put(String key, byte[] bytes) throws BucketException {
        bucket.put(key, bytes, bytes.length);
    }

    private String sizedStem(FileKey.Kind kind, String origin, String file, long size) {
        return kind.prefix(origin) + KeyName.of(file) + "." + padded(size) + "." + token();
    }

    private static String historyStem(ArchivedHistory history) {
        return HISTORIES + String.format(Locale.ROOT, "%010d/", history.serverId()) + padded(history.revision()) + ".";
    }

    private String token() {
        return String.format(Locale.ROOT, "%010d-%016x", serverId, random.getAsLong());
    }

    private static String padded(long number) {
        return String.format(Locale.ROOT, "%015d", number);
    }

    private static List<FileKey> ofBase(FileKey.Kind kind, List<Bucket.Entry> entries, KeyName from) {
        return parsed(kind, entries).stream()
                .filter(key ->
                        key.file().base().equals(from.base()) && key.file().number() >= from.number())
                .toList();
    }

    private static List<FileKey> parsed(FileKey.Kind kind, List<Bucket.Entry> entries) {
        return entries.stream()
                .map(entry -> FileKey.parse(kind, entry))
                .filter(Objects::nonNull)
                .toList();
    }
}
