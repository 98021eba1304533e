package io.binlogrelay.server.upstream.trysync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.ProbedSource;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class TransactionComparisonTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = ProbedSource.logOfFive();

    @Test
    void isTriedAgainAfterAnEof() throws IOException {
        TransactionComparison comparison = comparison();
        comparison.onFile(new Position(log.active().name(), Position.FIRST_OFFSET));

        assertTriedAgain(() -> comparison.onEnd(null), "the dump ended before " + log.executed());
    }

    @Test
    void isTriedAgainAfterAReadError() throws IOException {
        TransactionComparison comparison = comparison();
        ModelFile file = log.files().get(0);
        EventView first = EventView.of(file.events().get(file.headEnd()));
        disk.sabotageReads((operation, path) -> {
            throw new IOException("Input/output error");
        });

        assertTriedAgain(() -> comparison.onTransaction(first.transactionHead()), "Input/output error");
    }

    @Test
    void haltsAtAStoredFileThatIsDamaged() throws IOException {
        TransactionComparison comparison = comparison();
        ModelFile file = log.files().get(0);
        EventView first = EventView.of(file.events().get(file.headEnd()));
        disk.flipBit(ModelMirror.path(file.name()), 30);

        assertThatThrownBy(() -> comparison.onTransaction(first.transactionHead()))
                .isInstanceOfSatisfying(SyncFailure.class, failure -> {
                    assertThat(failure.kind()).isEqualTo(SyncFailure.Kind.UNUSABLE);
                    assertThat(failure.reason()).contains("the relay's copy is damaged");
                });
    }

    /** The store is opened anew, so that its closed files are not in the cache. */
    private TransactionComparison comparison() throws IOException {
        ModelMirror mirror = new ModelMirror(disk);
        mirror.follow(log).close();
        return new TransactionComparison(
                mirror.view(),
                mirror.store().reader(),
                ProbedSource.mysql("db1", 1).executed(log.executed()).build().facts(),
                log.executed());
    }

    private static void assertTriedAgain(ThrowingCallable step, String cause) {
        assertThatThrownBy(step).isInstanceOfSatisfying(SyncFailure.class, failure -> {
            assertThat(failure.kind()).isEqualTo(SyncFailure.Kind.SOURCE_UNFIT);
            assertThat(failure.reason()).contains(cause);
        });
    }
}
