package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/**
 * Gives an unencrypted archive of one relay a long past, in the stored format. Uploading 100,000 files would take hours. The
 * earlier files get pages and records, which are all that a start reads of them, but no objects.
 */
final class EarlierRecords {
    static final int PER_PAGE = 500;

    /** The newest page grows by so many. */
    private static final int PER_STEP = 50;

    /** As many as 1 GiB holds. */
    static final long TRANSACTIONS_PER_FILE = 2_000_000;

    private static final long FILE_BYTES = TRANSACTIONS_PER_FILE * Rig.COMMIT_BYTES;
    private static final long SECONDS_PER_FILE = 60;

    private final DistantBucket bucket;
    private final int oldestReal;
    private final JsonObject model;
    private final String origin;
    private final String uuid;
    private final String token;

    private EarlierRecords(DistantBucket bucket, int oldestReal, String uuid) {
        this.bucket = bucket;
        this.oldestReal = oldestReal;
        this.uuid = uuid;
        model = bucket.document(bucket.records().get(0));
        origin = model.get("origin").getAsString();
        token = "%010d-%016x".formatted(model.get("writer").getAsLong(), 1);
    }

    /**
     * Adds the files from 1 up to the oldest real one, and the GTIDs before that file's. Pages have no records beside
     * them, and the files after the last of them have only records.
     */
    static void add(DistantBucket bucket, int oldestReal, String uuid) {
        EarlierRecords past = new EarlierRecords(bucket, oldestReal, uuid);
        int paged = (oldestReal - 1) / PER_STEP * PER_STEP;
        IntStream.iterate(1, first -> first <= paged, first -> first + PER_PAGE)
                .parallel()
                .forEach(first -> past.putPage(first, Math.min(paged, first + PER_PAGE - 1)));
        IntStream.range(1 + paged, oldestReal).parallel().forEach(past::putRecord);
        past.extendHistory();
    }

    private void putPage(int first, int last) {
        JsonArray records = new JsonArray();
        IntStream.rangeClosed(first, last).forEach(number -> records.add(record(number)));
        JsonObject page = new JsonObject();
        page.add("records", records);
        put("pages/%s/%s-%06d.%s.json".formatted(origin, History.name(first), last, token), page);
    }

    private void putRecord(int number) {
        put("records/" + stem(number) + ".json", record(number));
    }

    private void extendHistory() {
        List<String> revisions = bucket.store.list("histories/");
        String newest = revisions.get(revisions.size() - 1);
        JsonObject history = bucket.document(newest);
        JsonObject generation = history.getAsJsonArray("generations").get(0).getAsJsonObject();
        generation.getAsJsonArray("runs").get(0).getAsJsonObject().addProperty("first_file", History.name(1));
        put(newest, history);
    }

    private JsonObject record(int number) {
        long before = (number - 1) * TRANSACTIONS_PER_FILE;
        long begun = model.get("begun").getAsLong() - (oldestReal - number) * SECONDS_PER_FILE;
        long ended = begun + SECONDS_PER_FILE;
        JsonObject record = model.deepCopy();
        record.addProperty("file", History.name(number));
        record.addProperty("size", FILE_BYTES);
        record.addProperty("object", "files/" + stem(number) + ".zst");
        if (number > 1) {
            record.addProperty("previous_file", History.name(number - 1));
            record.addProperty("previous_size", FILE_BYTES);
        }
        record.addProperty("next_file", History.name(number + 1));
        record.addProperty("rotates_to", History.name(number + 1));
        record.addProperty("begun", begun);
        record.addProperty("previous_gtids", number == 1 ? "" : uuid + ":1-" + before);
        record.addProperty("gtids", "%s:%d-%d".formatted(uuid, before + 1, before + TRANSACTIONS_PER_FILE));
        record.addProperty("earliest_commit_micros", begun * 1_000_000);
        record.addProperty("latest_commit_micros", ended * 1_000_000);
        record.addProperty("last_commit_millis", ended * 1000);
        return record;
    }

    private String stem(int number) {
        return "%s/%s.%015d.%s".formatted(origin, History.name(number), FILE_BYTES, token);
    }

    private void put(String key, JsonObject document) {
        String body = document.toString();
        CRC32C crc = new CRC32C();
        crc.update(body.getBytes(UTF_8));
        bucket.store.put(
                key,
                "{\"crc32c\":\"%08x\",\"body\":%s}\n"
                        .formatted(crc.getValue(), body)
                        .getBytes(UTF_8));
    }
}
