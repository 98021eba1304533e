package io.binlogrelay.server.upstream.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchIOException;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure.Kind;
import io.binlogrelay.storage.index.FileScanner;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class SyncFailureTest {
    static Stream<Arguments> causes() {
        ServerError denied = ServerError.general(1045, "Access denied");
        return Stream.of(
                arguments(new IOException("reset"), Kind.LINK, 2013, 2003),
                arguments(new CancellationException(), Kind.LINK, 2013, 2003),
                arguments(new MalformedPacketException("too short"), Kind.LINK, 2013, 2003),
                arguments(new DecoderException("not zlib"), Kind.LINK, 2013, 2003),
                arguments(new ServerErrorException(denied), Kind.SOURCE_ERROR, 1045, 1045),
                arguments(SyncFailure.loop(), Kind.LOOP, 13117, 13117),
                arguments(new OutOfMemoryError("made up by a test"), Kind.OUT_OF_MEMORY, 13117, 13117),
                arguments(new UnsatisfiedLinkError("made up by a test"), Kind.UNUSABLE, 13117, 13117),
                arguments(new IllegalStateException("made up by a test"), Kind.BUG, 13117, 13117));
    }

    @Test
    void aHistoryPastTheLimitIsNotToldToSkipAhead() throws IOException {
        FileScanner scanner = new FileScanner("binlog.000001", FileScanner.BlockSink.DISCARD);
        scanner.feed(ByteBuffer.wrap(RealBinlogs.events("8.4/binlog.000001").get(0)));
        ByteBuffer previous =
                ByteBuffer.wrap(Draft.of(EventType.PREVIOUS_GTIDS, 5 << 20).at(scanner.position(), 1, Checksum.CRC32));

        IOException fault = catchIOException(() -> scanner.feed(previous));

        assertThat(SyncFailure.ofStore(fault).reason())
                .contains("the relay's limit", "clients at the source")
                .doesNotContain(SyncFailure.FORCE_STATEMENT);
    }

    @ParameterizedTest
    @EnumSource(names = {"OTHER_FILE", "OTHER_BYTES", "ENDS_EARLY", "REFUSED"})
    void anyDifferenceInTheStoredFileMayBeANewBinlog(Divergence how) {
        assertThat(SyncFailure.diverged(how, new Position("binlog.000002", 772), "it differs")
                        .showsNewBinlog())
                .isTrue();
    }

    @ParameterizedTest
    @MethodSource("causes")
    void onlyWhatTheLinkCanCauseCountsAsTheLinks(Throwable cause, Kind kind, int code, int codeAtLogin) {
        Throwable wrapped = new CompletionException(cause);

        assertThat(SyncFailure.of(wrapped))
                .extracting(SyncFailure::kind, SyncFailure::code)
                .containsExactly(kind, code);
        assertThat(SyncFailure.ofLogin(new Endpoint("db1", 3306), "repl", wrapped))
                .extracting(SyncFailure::kind, SyncFailure::code)
                .containsExactly(kind, codeAtLogin);
    }
}
