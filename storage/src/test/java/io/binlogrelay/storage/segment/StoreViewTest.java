package io.binlogrelay.storage.segment;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class StoreViewTest {
    private static final GtidSet BACKUP = GtidSet.parse("bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1-9");

    private final ModelMirror mirror = new ModelMirror(new FakeDisk());
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(2);

    @Test
    void doesNotMoveWhenTheStoreGrowsRotatesAndIsPurged() throws IOException {
        StoreView old = mirror.follow(log.rotate().commitAny(1)).view();
        List<Object> facts = facts(old);

        mirror.follow(log.commitAny(2));
        assertThat(facts(old)).isEqualTo(facts);
        mirror.follow(log.claim(BACKUP).commitAny(1));
        assertThat(facts(old)).isEqualTo(facts);
        mirror.store().purgeBefore(mirror.view().active());
        assertThat(facts(old)).isEqualTo(facts);
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    @Test
    void keepsTheSizesAndManifestsOfItsInstant() throws IOException {
        StoreView old = mirror.follow(log).view();
        Segment active = old.active();
        long size = log.active().size();

        mirror.follow(log.commitAny(1).claim(BACKUP));

        assertThat(old.size(active)).isEqualTo(size).isLessThan(active.size());
        assertThat(old.closedAt(active)).isNull();
        assertThat(mirror.view().closedAt(active))
                .isNotNull()
                .isEqualTo(active.next().link().begun());
        assertThat(old.manifest(old.current()).unlogged()).isEqualTo(GtidSet.EMPTY);
        assertThat(mirror.view().manifest(old.current()).unlogged()).isEqualTo(BACKUP);
    }

    @Test
    void countsTheBytesFromAnyFileToTheEndEvenOnceThatFileIsPurged() throws IOException {
        List<Segment> files = mirror.follow(log.rotate().commitAny(3).rotate().commitAny(2))
                .view()
                .segments();
        List<Long> sizes = log.files().stream().map(file -> (long) file.size()).toList();
        Long[] expected = {sizes.get(0) + sizes.get(1) + sizes.get(2), sizes.get(1) + sizes.get(2), sizes.get(2)};

        assertThat(files).map(Segment::bytesToStoreEnd).containsExactly(expected);
        assertThat(mirror.view().sizeBytes()).isEqualTo(expected[0]);
        mirror.store().purgeBefore(files.get(2));
        assertThat(files).map(Segment::bytesToStoreEnd).containsExactly(expected);
        assertThat(mirror.view().sizeBytes()).isEqualTo(expected[2]);
    }

    @Test
    void positionAndGtidsAgreeWhileAWriterCommitsAndRotates() throws IOException {
        BinlogStore store = mirror.store();
        Map<Position, GtidSet> executedAt = new HashMap<>();
        ModelLog busy = new ModelLog(1, new Random(1));
        for (int file = 0; file < 100; file++) {
            String name = busy.active().name();
            executedAt.put(new Position(name, busy.active().size()), busy.executed());
            for (int commit = 0; commit < 20; commit++) {
                executedAt.put(new Position(name, busy.commitRows(10).end()), busy.executed());
            }
            busy.rotate();
            executedAt.put(new Position(name, busy.file(name).size()), busy.executed());
        }
        executedAt.put(new Position(busy.active().name(), busy.active().size()), busy.executed());

        CompletableFuture<ModelMirror> writing = CompletableFuture.supplyAsync(() -> {
            try {
                return mirror.follow(busy);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        while (!writing.isDone()) {
            StoreView view = store.view();
            if (!view.isEmpty()) {
                assertThat(view.executed()).isEqualTo(executedAt.get(view.end()));
                // A dump reads the live segment. That must lie between an earlier view and a later one.
                Segment live = view.active();
                long size = live.size();
                Segment next = live.next();
                StoreView later = store.view();
                assertThat(size).isBetween(view.end().offset(), later.size(live));
                assertThat(next == null || later.find(next.servedName()) != null)
                        .isTrue();
            }
        }
        assertThat(writing.join().view().executed()).isEqualTo(busy.executed());
    }

    @Test
    void aCommitDoesNotListTheFilesAgain() throws IOException {
        StoreView before = mirror.follow(log.rotate()).view();

        assertThat(mirror.follow(log.commitAny(1)).view().segments()).isSameAs(before.segments());
    }

    private static List<Object> facts(StoreView view) {
        return List.of(view.end(), view.executed(), view.purged(), view.sizeBytes());
    }
}
