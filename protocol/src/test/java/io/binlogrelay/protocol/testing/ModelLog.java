package io.binlogrelay.protocol.testing;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The binlog of one MySQL server. */
public final class ModelLog {
    private final UUID uuid;
    private final long serverId;
    private final Random random;
    private final List<ModelFile> files = new ArrayList<>();
    private final Map<String, Long> lastNumbers = new HashMap<>();
    private final Map<String, Long> firstNumbers = new HashMap<>();
    private GtidSet executed = GtidSet.EMPTY;
    private GtidSet onlyInTable = GtidSet.EMPTY;
    private String base = "binlog";
    private LongSupplier seconds = () -> Draft.TIME;
    private int purgedFiles;
    private int numbering;
    private int transactions;

    public ModelLog(int serverId, Random random) {
        this.uuid = new UUID(0x1111_1111_1111_1111L * serverId, serverId);
        this.serverId = serverId;
        this.random = random;
        open(Checksum.CRC32);
    }

    /** Later files begin at the time that this gives, in seconds since 1970. Otherwise all have {@link Draft#TIME}. */
    public void dateFilesBy(LongSupplier clock) {
        seconds = clock;
    }

    public UUID uuid() {
        return uuid;
    }

    public long serverId() {
        return serverId;
    }

    public GtidSet executed() {
        return executed;
    }

    public ModelFile active() {
        return files.get(files.size() - 1);
    }

    /** Those that are not purged. */
    public List<ModelFile> files() {
        return List.copyOf(files.subList(purgedFiles, files.size()));
    }

    /** The purged ones too. */
    public List<ModelFile> everyFile() {
        return List.copyOf(files);
    }

    /** Purged or not. */
    public ModelFile file(String name) {
        return file(numbering, name);
    }

    /** @param inNumbering as in {@link ModelFile#numbering} */
    public ModelFile file(int inNumbering, String name) {
        return files.stream()
                .filter(file -> file.numbering() == inNumbering && file.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** The last file that was given this name, in any numbering. */
    public ModelFile newestFile(String name) {
        return files.stream()
                .filter(file -> file.name().equals(name))
                .reduce((earlier, later) -> later)
                .orElseThrow();
    }

    /** What earlier files hold, and this one's Previous_gtids lacks. */
    public GtidSet omitted(ModelFile file) {
        GtidSet.Builder earlier = new GtidSet.Builder();
        files.subList(0, files.indexOf(file))
                .forEach(each -> each.transactions()
                        .forEach(placed -> earlier.add(placed.transaction().gtid())));
        return earlier.build().minus(file.previous());
    }

    /** Null after the active file. */
    public @Nullable ModelFile after(ModelFile file) {
        return file == active() ? null : files.get(files.indexOf(file) + 1);
    }

    public Gtid nextGtid(String tag) {
        return new Gtid(new GtidSource(uuid, tag), lastNumbers.merge(tag, 1L, Long::sum));
    }

    public ModelFile.Placed commit(ModelTransaction transaction) {
        if (transaction.gtid() != null) {
            executed = executed.union(GtidSet.of(transaction.gtid()));
        }
        transactions++;
        return active().add(transaction);
    }

    /** One transaction with a rows event of each size. */
    public ModelFile.Placed commitRows(int... sizes) {
        return commit(ModelTransaction.rows(nextGtid(""), random, sizes));
    }

    /** Small transactions of any kind. */
    public ModelLog commitAny(int count) {
        for (int i = 0; i < count; i++) {
            commit(ModelTransaction.any(nextGtid(random.nextInt(8) == 0 ? "tag" : ""), random, Integer.MAX_VALUE));
        }
        return this;
    }

    public ModelLog rotate() {
        return rotate(active().checksum());
    }

    public ModelLog rotate(Checksum checksum) {
        active().add(Draft.rotate(nextName(), 4));
        return open(checksum);
    }

    /** A rotation while those transactions are logged and not yet committed. Later files have them again. */
    public ModelLog rotateOmitting(GtidSet uncommitted) {
        active().add(Draft.rotate(nextName(), 4));
        return open(active().checksum(), stated().minus(uncommitted), true);
    }

    /**
     * The server crashes, and its next start leaves a file without Previous_gtids. Call {@link #crash} for the start that
     * succeeds. From then on each Previous_gtids omits all that was executed until now.
     *
     * @param stop whether the start gave up and wrote a Stop event, or was killed
     */
    public ModelLog dieAtStart(boolean stop) {
        open(active().checksum(), GtidSet.EMPTY, false);
        if (stop) {
            active().add(Draft.of(EventType.STOP, 0));
        }
        onlyInTable = executed;
        return this;
    }

    /** What the server has as {@code gtid_purged}. */
    public GtidSet purged() {
        return files().get(0).previous().union(onlyInTable);
    }

    /** A clean restart, maybe with another log_bin name. */
    public ModelLog restart(String newBase) {
        active().add(Draft.of(EventType.STOP, 0));
        base = newBase;
        return open(active().checksum());
    }

    /** A clean restart with a new log_bin name, whose first file has that number. */
    public ModelLog restart(String newBase, long firstNumber) {
        firstNumbers.put(newBase, firstNumber);
        return restart(newBase);
    }

    /** A clean restart with an earlier log_bin name, of which no file may be left. MySQL then numbers from 1 again. */
    public ModelLog goBackTo(String earlierBase) {
        numbering++;
        return restart(earlierBase);
    }

    /** The server is loaded from a backup that holds those transactions. Its files are gone, and it begins at 1. */
    public ModelLog restore(List<ModelTransaction> backup) {
        GtidSet.Builder gtids = new GtidSet.Builder();
        backup.forEach(transaction -> gtids.add(transaction.gtid()));
        executed = gtids.build();
        onlyInTable = executed;
        transactions = backup.size();
        purgedFiles = files.size();
        numbering++;
        return open(active().checksum());
    }

    /** The file just stops, with neither Rotate nor Stop. */
    public ModelLog crash() {
        return open(active().checksum());
    }

    /** As SET gtid_purged does: the next file's Previous_gtids has them, and no file holds them. */
    public ModelLog claim(GtidSet gtids) {
        executed = executed.union(gtids);
        return rotate();
    }

    public void purgeOldest() {
        purgedFiles = Math.min(purgedFiles + 1, files.size() - 1);
    }

    private ModelLog open(Checksum checksum) {
        return open(checksum, stated(), true);
    }

    private ModelLog open(Checksum checksum, GtidSet previous, boolean stated) {
        files.add(new ModelFile(
                numbering, transactions, nextName(), serverId, checksum, previous, stated, seconds.getAsLong()));
        return this;
    }

    private GtidSet stated() {
        return executed.minus(onlyInTable);
    }

    private String nextName() {
        long earlier = files.stream()
                .filter(file -> file.numbering() == numbering && file.name().startsWith(base + "."))
                .count();
        return String.format(Locale.ROOT, "%s.%06d", base, earlier + firstNumbers.getOrDefault(base, 1L));
    }
}
