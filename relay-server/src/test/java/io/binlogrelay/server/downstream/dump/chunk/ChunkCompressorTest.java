package io.binlogrelay.server.downstream.dump.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ChunkCompressorTest {
    private final ChunkCompressor sharing = new ChunkCompressor(Compressor.ZSTD, true, new Counters());
    private Chunk chunk;

    @BeforeEach
    void frameABlock() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1));
        while (log.active().size() < Block.MAX_BYTES - 1000) {
            log.commitRows(20);
        }
        Segment file = new ModelMirror(new FakeDisk()).follow(log).view().active();
        FileIndex index = file.activeIndex();
        chunk = Chunk.frame(file, new BlockData(index.last(), index.lastBytes()));
    }

    @Test
    void aDumpThatBeginsElsewhereSharesEveryFrameButItsFirst() {
        List<CompressedFrame> first = frames(sharing, chunk.start, chunk.end, 1);

        List<CompressedFrame> second = frames(sharing, chunk.nextTransaction(20_000), chunk.end, 77);

        assertThat(second).hasSize(15);
        assertThat(second.get(0).plainBytes()).isLessThan(first.get(1).plainBytes());
        for (int i = 1; i < second.size(); i++) {
            assertThat(second.get(i)).isSameAs(first.get(i + 1));
        }
    }

    @ParameterizedTest
    @EnumSource
    void aClientThatChecksInnerIdsGetsItsOwn(Compressor compressor) {
        frames(new ChunkCompressor(compressor, true, new Counters()), chunk.start, chunk.end, 1);

        List<CompressedFrame> frames =
                frames(new ChunkCompressor(compressor, false, new Counters()), chunk.start, chunk.end, 77);

        assertThat(unpack(compressor, frames)).isEqualTo(plain(77));
    }

    @Test
    void aFrameOfOneAlgorithmIsNotGivenToTheOther() {
        frames(sharing, chunk.start, chunk.end, 1);

        List<CompressedFrame> zlib =
                frames(new ChunkCompressor(Compressor.ZLIB, true, new Counters()), chunk.start, chunk.end, 1);

        assertThat(unpack(Compressor.ZLIB, zlib)).isEqualTo(plain(1));
    }

    @Test
    void aStepCompressesOnlyAFewPieces() {
        assertThat(piecesInAStep(new ChunkCompressor(Compressor.ZLIB, true, new Counters()), Block.MAX_BYTES))
                .isEqualTo(1);
        assertThat(piecesInAStep(sharing, Block.MAX_BYTES)).isEqualTo(4);

        assertThat(piecesInAStep(sharing, Block.MAX_BYTES)).isEqualTo(4 + 4);
        assertThat(piecesInAStep(sharing, 1)).isEqualTo(1);
        assertThat(piecesInAStep(new ChunkCompressor(Compressor.ZSTD, false, new Counters()), Block.MAX_BYTES))
                .isEqualTo(4);
    }

    @ParameterizedTest
    @CsvSource({"9, true, 262144, 16", "9, true, 1, 1", "9, false, 262144, 1", "7, true, 262144, 1"})
    void onlyAVeryLargeEventGoesInLargeFramesAndOnlyToClientsThatShare(
            int blocks, boolean shares, int maxBytes, int pieces) throws IOException {
        ModelLog log = new ModelLog(1, new Random(1));
        ModelFile.Placed large = log.commitRows(blocks * Block.MAX_BYTES);
        BinlogStore store = new ModelMirror(new FakeDisk()).follow(log).store();
        Segment file = store.view().active();
        chunk = Chunk.frame(file, store.reader().read(file, file.activeIndex(), large.start() + 2L * Block.MAX_BYTES));

        ChunkCompressor.Step step = new ChunkCompressor(Compressor.ZLIB, shares, new Counters())
                .step(chunk, chunk.start, chunk.end, maxBytes, 1);

        assertThat(step.frames()).hasSize(1);
        assertThat(step.end() - chunk.start).isEqualTo((long) pieces * CompressedPieces.PIECE_BYTES);
    }

    private List<CompressedFrame> frames(ChunkCompressor compressor, long from, long to, int firstSequence) {
        List<CompressedFrame> frames = new ArrayList<>();
        for (long at = from; at < to; ) {
            ChunkCompressor.Step step =
                    compressor.step(chunk, at, to, Block.MAX_BYTES, firstSequence + chunk.packetCount(from, at));
            frames.addAll(step.frames());
            at = step.end();
        }
        return frames;
    }

    private byte[] plain(int firstSequence) {
        ByteBuf packets = chunk.packets(ByteBufAllocator.DEFAULT, chunk.start, chunk.end, firstSequence);
        byte[] bytes = ByteBufUtil.getBytes(packets);
        packets.release();
        return bytes;
    }

    private long piecesInAStep(ChunkCompressor compressor, int maxBytes) {
        return (compressor.step(chunk, chunk.start, chunk.end, maxBytes, 1).end() - chunk.start)
                / CompressedPieces.PIECE_BYTES;
    }

    private static byte[] unpack(Compressor compressor, List<CompressedFrame> frames) {
        EmbeddedChannel channel = new EmbeddedChannel(new CompressionCodec(compressor, 1 << 20));
        channel.writeOutbound(new CompressedFrame.Run(frames));
        channel.writeInbound(channel.<ByteBuf>readOutbound());
        ByteArrayOutputStream plain = new ByteArrayOutputStream();
        for (ByteBuf buffer; (buffer = channel.readInbound()) != null; buffer.release()) {
            plain.writeBytes(ByteBufUtil.getBytes(buffer));
        }
        return plain.toByteArray();
    }
}
