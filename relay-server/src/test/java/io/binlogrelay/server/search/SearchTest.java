package io.binlogrelay.server.search;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.compressed;
import static io.binlogrelay.server.search.RowDrafts.fill;
import static io.binlogrelay.server.search.RowDrafts.map;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.statement;
import static io.binlogrelay.server.search.RowDrafts.time;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SearchTest {
    private final SearchRig rig = new SearchRig();
    private final ModelLog log = rig.log;

    @Test
    void ddlIsFoundByEachTableThatItNamesOrThatItsDatabaseCouldHold() throws IOException {
        commit(log, 0, statement("RENAME TABLE shop.old TO shop.orders"));
        commit(log, 0, statement("DROP DATABASE shop"));
        commit(log, 0, statement("DROP DATABASE hr"));
        fill(log, 2);
        rig.follow().find("shop.none");

        assertThat(rig.find(SearchRig.tables("shop.orders"), 0, Operation.DDL))
                .containsExactly(
                        "1: ddl shop.old RENAME TABLE shop.old TO shop.orders,"
                                + " ddl shop.orders RENAME TABLE shop.old TO shop.orders",
                        "2: ddl shop.* DROP DATABASE shop");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void repeatsThatArriveDuringASearchAreNotCounted(boolean summarised) throws IOException {
        fill(log, 4);
        rig.follow();
        ModelLog standby = new ModelLog(2, new Random(2));
        List<ModelFile.Placed> all = log.active().transactions();
        standby.commit(all.get(0).transaction());
        rig.mirror.follow(standby);
        AtomicBoolean arrived = new AtomicBoolean();
        Pace catchingUp = (file, offset) -> {
            if (offset > 1000 && !arrived.getAndSet(true)) {
                all.stream().skip(1).forEach(placed -> standby.commit(placed.transaction()));
                try {
                    rig.mirror.follow(standby);
                    if (summarised) {
                        rig.find("shop.none");
                    }
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        };

        Top.Result top = new Top(true, 0).count(new Search(rig.mirror.store(), SearchRig.ALL, catchingUp));

        assertThat(arrived).isTrue();
        assertThat(top.rows()).isEqualTo(24);
    }

    @Test
    void aRangeOutsideTheStoreIsNamed() throws IOException {
        log.rotate();
        ModelFile.Placed last = commit(log, 10, transaction(rows("shop.orders", Operation.DELETE, 5, 10)));
        BinlogStore store = rig.follow().mirror.store();
        store.purgeBefore(store.view().active());

        rig.find(new Criteria(Set.of(), time(11), null, TableFilter.NONE), 0);
        assertThat(rig.coverage.gaps()).anyMatch(note -> note.contains("begins after the last stored commit"));
        assertThat(rig.coverage.reach()).isEqualTo(new Coverage.Reach("binlog.000002", last.end(), time(10)));

        rig.find(new Criteria(Set.of(), time(10), null, TableFilter.NONE), 0);
        assertThat(rig.coverage.gaps()).noneMatch(note -> note.contains("begins after"));

        rig.find(new Criteria(Set.of(), null, time(0), TableFilter.NONE), 0);
        assertThat(rig.coverage.gaps()).singleElement().asString().contains("ends before the store");
    }

    @Test
    void aPatternThatMatchesNothingIsNamedWithAVisibleTableInAnotherCase() throws IOException {
        commit(log, 0, transaction(rows("shop.Orders", Operation.INSERT, 1, 10)));
        commit(log, 0, transaction(rows("hr.Hush", Operation.INSERT, 1, 10)));
        fill(log, 2);
        rig.follow();
        Criteria criteria = new Criteria(
                SearchRig.patterns("shop.orders", "shop.filler", "hr.hush"), null, null, SearchRig.only("shop.*"));

        for (int withSummary = 0; withSummary < 2; withSummary++) {
            rig.find(criteria, 0, Operation.DELETE);
            assertThat(rig.coverage.gaps())
                    .containsExactly(
                            "No change in the range names a table that matches hr.hush",
                            "No change in the range names a table that matches shop.orders; shop.Orders differs only in case");
        }
    }

    @Test
    void theLookForGapsCanBeEndedAtEachFile() throws IOException {
        commit(log.rotate().rotate(), 0, transaction(rows("shop.orders", Operation.INSERT, 1, 10)));
        List<String> steps = new ArrayList<>();
        Search search =
                new Search(rig.follow().mirror.store(), SearchRig.ALL, (file, offset) -> steps.add(file.name()));

        new Finder(Set.of(), 0, 9, found -> steps.clear()).find(search);

        assertThat(steps).containsSubsequence("binlog.000001", "binlog.000002", "binlog.000003");
    }

    @Test
    void theBusiestTablesSayWhenTheirCountIsBehind() throws IOException {
        fill(log, 1);
        AtomicReference<Instant> now = new AtomicReference<>(time(1));
        BusiestTables busiest = new BusiestTables(rig.follow().mirror.store(), now::get, Pace.NONE);
        busiest.look();
        busiest.refresh();
        assertThat(busiest.look().note()).isNull();
        assertThat(busiest.isWatched()).isTrue();

        now.set(time(61));
        assertThat(busiest.isWatched()).isFalse();
        assertThat(busiest.look().note()).isEqualTo("The count is 60 seconds behind");
    }

    @Test
    void secretsAreKnownByWholeWordsConnectionsAndTheAccountTable() throws IOException {
        commit(log, 0, statement("CREATE TABLE t (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:s3cret@db/d/t'"));
        commit(log, 0, transaction(statement("INSERT IGNORE INTO `mysql`.`user` VALUES ('%', 'u', '*HASH')")));
        commit(log, 0, transaction(statement("UPDATE mysql.user SET password_expired=1 WHERE user='u'")));
        commit(log, 0, transaction(statement("INSERT INTO user VALUES (1)")));

        assertThat(rig.follow().find(SearchRig.ALL, 0))
                .containsExactly(
                        "1: ddl d.t CREATE TABLE t (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:<secret>@db/d/t'",
                        "2: unknown (no table) INSERT IGNORE INTO `mysql`.`user` <secret>",
                        "3: unknown (no table) UPDATE mysql.user SET password_expired=1 WHERE user='u'",
                        "4: unknown (no table) INSERT INTO user VALUES (1)");
    }

    @Test
    void whatCannotBeReadIsCountedAndListedAndHidesNothingAfterIt() throws IOException {
        List<Draft> orders = rows("shop.orders", Operation.DELETE, 2, 10);
        commit(log, 0, transaction(statement("DELETE FROM shop.orders")));
        commit(log, 0, transaction(List.of(map("shop.orders", 200), orders.get(1))));
        commit(log, 0, transaction(List.of(orders.get(1))));
        commit(log, 0, List.of(Draft.of(EventType.TRANSACTION_PAYLOAD, 40)));
        commit(log, 0, transaction(List.of(Draft.of(99, 3)), orders));
        log.active().add(Draft.of(EventType.INCIDENT, 3));
        fill(log, 2);
        rig.follow();

        for (int withSummary = 0; withSummary < 2; withSummary++) {
            assertThat(rig.find("shop.orders"))
                    .containsExactly(
                            "2: unknown (no table) (a table's columns cannot be read), delete shop.orders 0",
                            "5: unknown (no table) (an event has the unknown type 99), delete shop.orders 2");
            assertThat(rig.coverage.unknown()).isEqualTo(6);
        }
        assertThat(rig.find(SearchRig.tables("shop.other"), 0, Operation.UNKNOWN))
                .hasSize(6)
                .startsWith("1: unknown (no table) DELETE FROM shop.orders")
                .endsWith("0: unknown (no table) (an Incident: the source lost changes)");
    }

    @Test
    void nobodyIsShownAPasswordHash() throws IOException {
        commit(log, 0, statement("ALTER USER 'u'@'%' IDENTIFIED WITH 'mysql_native_password' AS '*HASH'"));
        commit(log, 0, statement("SET PASSWORD FOR 'u'@'%' = '*HASH'"));
        commit(log, 0, transaction(statement("update mysql.user set authentication_string = '*HASH'")));
        commit(log, 0, statement("ALTER TABLE t ADD password TEXT"));

        assertThat(rig.follow().find(SearchRig.ALL, 0))
                .containsExactly(
                        "1: ddl (no table) ALTER USER 'u'@'%' IDENTIFIED <secret>",
                        "2: ddl (no table) SET PASSWORD <secret>",
                        "3: unknown (no table) update mysql.user set authentication_string <secret>",
                        "4: ddl d.t ALTER TABLE t ADD password TEXT");
    }

    @Test
    void aFilteredAccountGetsNoNameTextOrSizeOfAnotherTable() throws IOException {
        List<Draft> own = rows("shop.orders", Operation.INSERT, 1, 10);
        commit(log, 0, transaction(own));
        commit(log, 0, transaction(rows("hr.hush", Operation.INSERT, 90, 1000), own));
        commit(log, 0, statement("RENAME TABLE hr.hush TO shop.orders"));
        commit(log, 0, statement("TRUNCATE hr.hush"));
        commit(log, 0, statement("CREATE USER hush"));
        commit(log, 0, transaction(statement("DELETE FROM hr.hush")));
        commit(log, 0, statement("TRUNCATE shop.orders"));
        Criteria filtered = new Criteria(Set.of(), null, null, SearchRig.only("shop.*"));

        assertThat(rig.follow().find(filtered, 0))
                .containsExactly(
                        "1: insert shop.orders 1",
                        "2: insert shop.orders 1",
                        "3: ddl shop.orders (the text may name other tables, and is withheld)",
                        "7: ddl shop.orders TRUNCATE shop.orders");
        assertThat(rig.matches.get(1).bytes()).isEqualTo(rig.matches.get(0).bytes());
        assertThat(rig.find(filtered, 2)).isEmpty();
        assertThat(rig.find(filtered, 0, Operation.UNKNOWN)).isEmpty();
        assertThat(rig.top(filtered, 10).toString()).contains("shop.orders").doesNotContain("hush");
    }

    @Test
    void aTransactionThatTwoGenerationsHoldCountsOnce() throws IOException {
        fill(log, 3);
        commit(log, 0, transaction(rows("shop.orders", Operation.DELETE, 5, 10)));
        rig.follow();
        ModelLog standby = new ModelLog(2, new Random(2));
        log.active().transactions().forEach(placed -> standby.commit(placed.transaction()));
        fill(standby, 3);
        rig.mirror.follow(standby);

        for (int withSummary = 0; withSummary < 2; withSummary++) {
            assertThat(rig.top(SearchRig.ALL, 0).tables())
                    .extracting(Top.TableLoad::rows)
                    .containsExactly(36L, 5L);
            assertThat(rig.find("shop.orders")).containsExactly("19: delete shop.orders 5");
            assertThat(rig.coverage.gaps()).isEmpty();
        }
    }

    @Test
    void damageAndMissingGtidsAreNamedAndTheSearchGoesOn() throws IOException {
        fill(log, 2);
        log.rotate().claim(GtidSet.parse(new UUID(9, 9) + ":1-5"));
        commit(log, 0, transaction(rows("shop.orders", Operation.DELETE, 5, 10)));
        rig.follow().disk.flipBit(ModelMirror.path("binlog.000001"), 700_000);

        assertThat(rig.find("shop.orders")).hasSize(1);
        assertThat(rig.coverage.damaged()).isTrue();
        assertThat(rig.coverage.gaps().get(0)).contains("binlog.000001", "was not searched");
        assertThat(rig.coverage.gaps().get(1)).contains(":1-5");
    }

    @Test
    void aFileThatIsTooOldIsNotReadUnlessItHoldsALaterCommit() throws IOException {
        fill(log, 4);
        log.rotate();
        commit(log, 200_000, transaction(rows("shop.orders", Operation.DELETE, 5, 10)));
        log.rotate();

        assertThat(rig.follow().find(new Criteria(Set.of(), time(150_000), null, TableFilter.NONE), 0))
                .hasSize(1);
        assertThat(rig.blocksRead).isLessThan(5);
    }

    @Test
    void theLimitSaysWhetherMoreWouldHaveMatched() throws IOException {
        fill(log, 1);
        rig.follow();

        assertThat(new Finder(Set.of(), 0, 5, each -> {}).find(rig.search(SearchRig.ALL)))
                .matches(result -> result.more() && result.found() == 5);
        assertThat(new Finder(Set.of(), 0, 6, each -> {}).find(rig.search(SearchRig.ALL)))
                .matches(result -> !result.more() && result.found() == 6);
    }

    /** They fit into so few bytes that one span has more than it may list. */
    @Test
    void aHundredThousandTablesHideNone() throws IOException {
        for (int first = 0; first < 110_000; first += 55_000) {
            List<Draft> events = IntStream.range(first, first + 55_000)
                    .boxed()
                    .flatMap(number -> rows("shop.t" + number, Operation.INSERT, 1, 0).stream())
                    .toList();
            commit(log, 0, compressed(transaction(events)));
        }
        fill(log, 2);
        rig.follow().find("shop.none");

        rig.find("shop.t109999");
        assertThat(rig.matches).hasSize(1);
        assertThat(rig.top(SearchRig.ALL, 0).tables()).hasSize(110_001);
    }
}
