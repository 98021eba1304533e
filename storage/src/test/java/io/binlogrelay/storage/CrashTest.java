package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Each piece of work is struck at each of its disk operations in turn. Afterwards the store must open, hold all that it
 * acknowledged and nothing that the source did not write, and finish the work.
 */
class CrashTest {
    enum Blow {
        /** The operation fails, and the process goes on. */
        ERROR,
        /** The same, but the process is then restarted. */
        ERROR_THEN_KILL,
        KILL,
        POWER_CUT
    }

    private interface Work {
        void on(World world) throws IOException;
    }

    private static final class World {
        final FakeDisk disk = new FakeDisk();
        final ModelMirror mirror = new ModelMirror(disk);
        final ModelLog a = new ModelLog(1, new Random(1)).commitAny(2);
        final ModelLog b = new ModelLog(2, new Random(2));

        /** B has all of A's transactions, in files cut elsewhere, and some of its own. */
        World promoteB() {
            a.files()
                    .forEach(file ->
                            file.transactions().forEach(placed -> b.rotate().commit(placed.transaction())));
            b.commitAny(2).rotate().commitAny(1);
            return this;
        }

        ModelFile model(Segment segment) {
            return (segment.generation().manifest().uuid().equals(a.uuid()) ? a : b).file(segment.name());
        }
    }

    @ParameterizedTest
    @EnumSource
    void firstStart(Blow blow) throws IOException {
        strikeEverywhere(blow, world -> world.a.commitAny(2), world -> world.mirror.follow(world.a));
    }

    @ParameterizedTest
    @EnumSource
    void rotation(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world -> {
                    world.mirror.follow(world.a);
                    world.a
                            .commitAny(2)
                            .rotate()
                            .commitAny(2)
                            .crash()
                            .commitAny(2)
                            .restart("other")
                            .commitAny(2);
                },
                world -> world.mirror.follow(world.a));
    }

    @ParameterizedTest
    @EnumSource
    void largeTransaction(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world -> {
                    world.mirror.follow(world.a);
                    world.a.commitRows(300_000, 100, 250_000);
                    world.a.commitAny(3);
                },
                world -> world.mirror.follow(world.a));
    }

    @ParameterizedTest
    @EnumSource
    void checkpoints(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world -> {
                    world.a.commitRows(1_100_000);
                    world.mirror.follow(world.a.commitAny(2));
                    world.a.commitRows(1_100_000);
                    world.a.rotate();
                },
                world -> world.mirror.follow(world.a));
    }

    @ParameterizedTest
    @EnumSource
    void newGeneration(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world ->
                        world.promoteB().mirror.follow(world.a).store().writer().sync(),
                world -> world.mirror.follow(world.b));
    }

    @ParameterizedTest
    @EnumSource
    void purge(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world -> {
                    world.mirror.follow(world.a.rotate().commitAny(1).rotate()).follow(world.promoteB().b);
                    world.mirror.acknowledged().clear();
                },
                world -> {
                    world.mirror.store().purgeBefore(world.mirror.view().active());
                    world.mirror.follow(world.b);
                });
    }

    @ParameterizedTest
    @EnumSource
    void repair(Blow blow) throws IOException {
        strikeEverywhere(
                blow,
                world -> {
                    world.a.crash().commitAny(1).rotate().commitAny(1).rotate().commitAny(1);
                    world.mirror.follow(world.a).close();
                    world.mirror.acknowledged().clear();
                    for (String name : List.of("binlog.000002", "binlog.000002.link", "binlog.000003")) {
                        world.disk.tamper(ModelMirror.DIR.resolve("0001/" + name), null);
                    }
                },
                world -> world.mirror.follow(world.a));
    }

    private static void strikeEverywhere(Blow blow, Work prepare, Work work) throws IOException {
        World calm = new World();
        prepare.on(calm);
        boolean damagedBefore = calm.mirror.view().segments().stream().anyMatch(each -> each.damage() != null);
        work.on(calm);
        int rounds = blow == Blow.POWER_CUT ? 4 : 1;
        for (int attempt = 0; ; attempt++) {
            World world = new World();
            prepare.on(world);
            String struck = strike(world, blow, attempt / rounds, work);
            if (struck == null) {
                assertThat(attempt).isGreaterThan(5);
                return;
            }
            try {
                recover(world, blow, new Random(attempt), damagedBefore);
                work.on(world);
                world.disk.losePower(new Random(attempt), false);
                world.mirror.abandon();
                assertSound(world, false);
                work.on(world);
                assertFinished(world, calm);
            } catch (IOException | RuntimeException | AssertionError e) {
                throw new AssertionError("attempt " + attempt + ", " + blow + " at " + struck, e);
            }
        }
    }

    /** Returns the operation that was struck; null if the work has fewer. */
    private static @Nullable String strike(World world, Blow blow, int operation, Work work) {
        List<String> seen = new ArrayList<>();
        world.disk.sabotage((name, path) -> {
            seen.add(name + " " + path);
            if (seen.size() == operation + 1 && (blow == Blow.KILL || blow == Blow.POWER_CUT)) {
                throw world.disk.kill();
            } else if (seen.size() == operation + 1) {
                throw new IOException("Input/output error");
            }
        });
        try {
            work.on(world);
        } catch (IOException | FakeDisk.Killed e) {
            assertThat(e).hasMessageMatching(".*Input/output error.*|the process was killed");
        }
        world.disk.heal();
        return seen.size() > operation ? seen.get(operation) : null;
    }

    private static void recover(World world, Blow blow, Random random, boolean mayBeDamaged) throws IOException {
        if (blow == Blow.POWER_CUT) {
            world.disk.losePower(random, random.nextBoolean());
        }
        if (blow != Blow.ERROR) {
            world.disk.restart();
            world.mirror.abandon();
        }
        assertSound(world, mayBeDamaged);
    }

    private static void assertSound(World world, boolean mayBeDamaged) throws IOException {
        for (Segment segment : world.mirror.view().segments()) {
            if (segment.damage() != null) {
                assertThat(mayBeDamaged).as("%s", segment.damage()).isTrue();
                continue;
            }
            byte[] expected = world.model(segment).bytes();
            int size = segment.next() == null ? (int) segment.size() : expected.length;
            assertThat(Arrays.mismatch(world.mirror.read(segment), Arrays.copyOf(expected, size)))
                    .isEqualTo(-1);
        }
        for (Map.Entry<String, Long> end : world.mirror.acknowledged().entrySet()) {
            assertThat(world.mirror.segment(end.getKey()).size())
                    .as(end.getKey())
                    .isGreaterThanOrEqualTo(end.getValue());
        }
    }

    private static void assertFinished(World world, World calm) throws IOException {
        assertThat(world.mirror.view().executed()).isEqualTo(calm.mirror.view().executed());
        assertThat(world.mirror.view().purged()).isEqualTo(calm.mirror.view().purged());
        assertThat(contents(world)).isEqualTo(contents(calm));
        assertThat(Verifier.dataFolder(world.disk, ModelMirror.DIR, (file, done, total) -> {})
                        .faults())
                .isEmpty();
        world.mirror.close();
        assertThat(world.disk.openFiles()).isZero();
    }

    /** Without what may differ: the seed, caches and bytes kept for the operator. */
    private static Map<Path, Integer> contents(World world) {
        return world.disk.files(ModelMirror.DIR).stream()
                .filter(path -> !path.toString().matches(".*(/seed|\\.idx|\\.cut-at-\\d+)"))
                .collect(Collectors.toMap(path -> path, path -> Arrays.hashCode(world.disk.bytes(path))));
    }
}
