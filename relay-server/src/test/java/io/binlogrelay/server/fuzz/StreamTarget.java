package io.binlogrelay.server.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.DumpStreamDecoder;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.protocol.testing.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** The packets of a dump. Whole or byte by byte, the decoder must report the same events. */
final class StreamTarget implements Target {
    @Override
    public List<byte[]> seeds() {
        Wire plain = new Wire();
        Wire semiSync = new Wire();
        for (byte[] event : RealBinlogs.events("8.4/binlog.000003")) {
            plain.event(event, 0);
            semiSync.event(event, 0, 0xef, 1);
        }
        return List.of(
                plain.payload(new byte[] {(byte) 0xfe, 0, 0, 2, 0}).take(),
                semiSync.payload("\u00ff\u00d4\u0004#HY000purged".getBytes(ISO_8859_1))
                        .take());
    }

    @Override
    public void run(byte[] input) throws IOException {
        assertThat(decode(input, 1)).isEqualTo(decode(input, input.length));
    }

    private static List<Object> decode(byte[] input, int piece) throws IOException {
        List<Object> heard = new ArrayList<>();
        DumpStreamDecoder decoder = new DumpStreamDecoder(
                new DumpStreamDecoder.Listener() {
                    private final CRC32 crc = new CRC32();
                    private long left;

                    @Override
                    public void onEventStart(EventView header) {
                        left = header.length();
                    }

                    @Override
                    public void onEventBytes(ByteBuffer bytes) {
                        left -= bytes.remaining();
                        crc.update(bytes);
                    }

                    @Override
                    public void onEventEnd(boolean ackWanted) {
                        assertThat(left).isZero();
                        Collections.addAll(heard, crc.getValue(), ackWanted);
                    }

                    @Override
                    public void onEnd(@Nullable ServerError error) {
                        heard.add(String.valueOf(error));
                    }
                },
                true);
        try {
            for (int at = 0; at < input.length; at += piece) {
                decoder.feed(ByteBuffer.wrap(input, at, piece));
            }
        } catch (MalformedBinlogException | MalformedPacketException refused) {
            heard.add(refused.getMessage());
        }
        return heard;
    }
}
