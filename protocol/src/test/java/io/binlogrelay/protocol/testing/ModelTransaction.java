package io.binlogrelay.protocol.testing;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/** A transaction apart from any file, so that several servers can log it. */
public record ModelTransaction(@Nullable Gtid gtid, List<Draft> events) {
    /** BEGIN, one statement with a rows event of each given size, Xid. */
    public static ModelTransaction rows(@Nullable Gtid gtid, Random random, int... sizes) {
        List<Draft> body = new ArrayList<>(List.of(Draft.query("BEGIN"), Draft.tableMap(random.nextInt())));
        for (int i = 0; i < sizes.length; i++) {
            body.add(Draft.rows(sizes[i], i == sizes.length - 1, random));
        }
        body.add(Draft.xid());
        return of(gtid, body);
    }

    /** Any kind. About one in {@code largeEvery} spans several of the store's blocks. */
    public static ModelTransaction any(@Nullable Gtid gtid, Random random, int largeEvery) {
        if (random.nextInt(largeEvery) == 0) {
            return rows(
                    gtid, random, random.ints(random.nextInt(1, 4), 8, 400_000).toArray());
        }
        Draft map = Draft.tableMap(random.nextInt());
        Draft rows = Draft.rows(random.nextInt(8, 300), true, random);
        Draft begin = Draft.query("BEGIN");
        Draft statement = Draft.query("INSERT INTO t VALUES (" + random.nextLong() + ")");
        Draft variable = Draft.of(EventType.USER_VAR, 12);
        return switch (random.nextInt(12)) {
            case 0 -> of(gtid, List.of(variable, Draft.query("CREATE TABLE t" + random.nextLong(Long.MAX_VALUE))));
            case 1 -> of(gtid, List.of(begin, map, rows, Draft.query("COMMIT")));
            case 2 -> of(gtid, List.of(begin, variable, statement, Draft.query("ROLLBACK TO `s`"), Draft.xid()));
            case 3 -> of(gtid, List.of(Draft.query("XA START 'x'"), map, rows, Draft.of(EventType.XA_PREPARE, 14)));
            case 4 -> of(gtid, List.of(new Draft(EventType.TRANSACTION_PAYLOAD, 0, rows.body())));
            default ->
                rows(gtid, random, random.ints(random.nextInt(1, 5), 8, 3000).toArray());
        };
    }

    private static ModelTransaction of(@Nullable Gtid gtid, List<Draft> body) {
        List<Draft> events = new ArrayList<>(body);
        events.add(0, Draft.gtid(gtid, Draft.TIME * 1_000_000 + (gtid == null ? 0 : gtid.number())));
        return new ModelTransaction(gtid, List.copyOf(events));
    }

    @Override
    public String toString() {
        return String.valueOf(gtid);
    }
}
