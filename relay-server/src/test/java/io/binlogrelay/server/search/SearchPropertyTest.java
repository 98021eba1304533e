package io.binlogrelay.server.search;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.compressed;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.statement;
import static io.binlogrelay.server.search.RowDrafts.time;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the summary lets a search skip, the answer is that of a model which looks at every transaction. */
class SearchPropertyTest {
    private static final List<String> TABLES = List.of("shop.a", "shop.b", "shop.c", "hr.a", "hr.rare");

    private record Step(String table, Operation operation, int rows, long bytes) {}

    private record Written(long number, long second, long bytes, List<Step> steps) {}

    private final SearchRig rig = new SearchRig();
    private final List<Written> written = new ArrayList<>();
    private Random random;

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void findAndTopAgreeWithTheModel(long seed) throws IOException {
        random = new Random(seed);
        for (int round = 0; round < 4; round++) {
            IntStream.range(0, 100).forEach(i -> write());
            if (round % 2 == 0) {
                rig.log.rotate();
            }
            rig.follow();
            for (int i = 0; i < 12; i++) {
                compare();
            }
        }
        assertThat(rig.disk.size(ModelMirror.path("binlog.000002.tables.idx"))).isGreaterThan(300);
    }

    private void write() {
        List<Step> steps = new ArrayList<>();
        List<Draft> events = new ArrayList<>();
        int kind = random.nextInt(40);
        for (int i = random.nextInt(3); i >= 0 && kind > 1; i--) {
            String table = anyTable();
            Operation operation = Operation.values()[random.nextInt(3)];
            int rows = random.nextInt(1, random.nextInt(30) == 0 ? 500 : 10);
            List<Draft> statement = rows(table, operation, rows, random.nextInt(1500));
            long bytes = statement.stream()
                    .mapToLong(event -> event.body().length + (kind < 10 ? 19 : 23))
                    .sum();
            steps.add(new Step(table, operation, rows, bytes));
            events.addAll(statement);
        }
        List<Draft> body = kind < 10 ? compressed(transaction(events)) : transaction(events);
        if (kind == 0) {
            steps.add(new Step(anyTable(), Operation.DDL, 0, 0));
            body = statement("TRUNCATE " + steps.get(0).table());
        } else if (kind == 1) {
            steps.add(new Step(".", Operation.UNKNOWN, 0, 0));
            body = transaction(statement("DELETE FROM t"));
        }
        // Now and then the clock is wrong.
        long second = random.nextInt(60) == 0 ? random.nextInt(400) : written.size();
        ModelFile.Placed placed = commit(rig.log, second, body);
        written.add(new Written(written.size() + 1, second, placed.end() - placed.start(), steps));
    }

    private String anyTable() {
        return TABLES.get(random.nextInt(random.nextInt(20) == 0 ? 5 : 4));
    }

    private void compare() throws IOException {
        long since = random.nextBoolean() ? 0 : random.nextInt(written.size());
        long until = since + (random.nextBoolean() ? 1000 : random.nextInt(1, 300));
        String wanted = List.of("", "shop.", "hr.rare", "shop.b").get(random.nextInt(4));
        String allowed = List.of("", "", "shop.", "hr.").get(random.nextInt(4));
        Criteria criteria = new Criteria(
                wanted.isEmpty() ? Set.of() : SearchRig.patterns(wanted + "*"),
                time(since),
                time(until),
                allowed.isEmpty() ? TableFilter.NONE : SearchRig.only(allowed + "*"));
        List<Written> range = written.stream()
                .filter(each -> each.second() >= since && each.second() < until)
                .toList();
        Predicate<Step> shown = step -> step.table().startsWith(allowed);
        Predicate<Step> counts = shown.and(step -> step.table().startsWith(wanted));
        compareFind(criteria, range, counts);
        ToLongFunction<Written> size = each -> allowed.isEmpty()
                ? each.bytes()
                : each.steps().stream().filter(shown).mapToLong(Step::bytes).sum();
        compareTop(criteria, range, counts, size);
    }

    private void compareFind(Criteria criteria, List<Written> range, Predicate<Step> counts) throws IOException {
        Operation[] operations =
                random.nextBoolean() ? new Operation[0] : new Operation[] {Operation.values()[random.nextInt(4)]};
        Predicate<Step> matches = counts.and(step -> operations.length == 0 || step.operation() == operations[0]);
        long minRows = List.of(0, 0, 12, 100).get(random.nextInt(4));

        rig.find(criteria, minRows, operations);

        assertThat(rig.matches.stream().map(each -> each.head().gtid().number()))
                .containsExactlyElementsOf(range.stream()
                        .filter(each -> each.steps().stream().anyMatch(matches))
                        .filter(each -> each.steps().stream()
                                        .filter(matches)
                                        .mapToLong(Step::rows)
                                        .sum()
                                >= minRows)
                        .map(Written::number)
                        .toList());
        assertThat(rig.coverage.unknown())
                .isEqualTo(range.stream()
                        .filter(each -> each.steps().get(0).operation() == Operation.UNKNOWN)
                        .count());
    }

    private void compareTop(
            Criteria criteria, List<Written> range, Predicate<Step> counts, ToLongFunction<Written> size)
            throws IOException {
        Map<String, List<Long>> expected = new HashMap<>();
        for (String table : Stream.concat(TABLES.stream(), Stream.of(".")).toList()) {
            Predicate<Step> its = counts.and(step -> step.table().equals(table));
            long transactions = range.stream()
                    .filter(each -> each.steps().stream().anyMatch(its))
                    .count();
            long rows = steps(range).filter(its).mapToLong(Step::rows).sum();
            if (transactions > 0) {
                expected.put(table, List.of(rows, transactions));
            }
        }
        int largest = random.nextInt(4);

        Top.Result top = rig.top(criteria, largest);

        Map<String, List<Long>> found = new HashMap<>();
        top.tables().forEach(load -> found.put(load.table().toString(), List.of(load.rows(), load.transactions())));
        assertThat(found).isEqualTo(expected);
        assertThat(top.largest().stream()
                        .map(large -> large.transaction().head().gtid().number()))
                .containsExactlyElementsOf(range.stream()
                        .filter(each -> each.steps().stream().anyMatch(counts))
                        .sorted(Comparator.comparingLong(each -> -size.applyAsLong(each)))
                        .limit(largest)
                        .map(Written::number)
                        .toList());
        if (criteria.allowed().restricts()) {
            assertThat(top.bytes())
                    .isEqualTo(
                            steps(range).filter(counts).mapToLong(Step::bytes).sum());
        } else if (criteria.tables().isEmpty()) {
            // Each share is rounded.
            assertThat(Math.abs(top.bytes()
                            - range.stream().mapToLong(Written::bytes).sum()))
                    .isLessThanOrEqualTo(range.size());
        }
    }

    private static Stream<Step> steps(List<Written> range) {
        return range.stream().flatMap(each -> each.steps().stream());
    }
}
