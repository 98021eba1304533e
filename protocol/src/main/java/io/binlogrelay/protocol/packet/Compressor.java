package io.binlogrelay.protocol.packet;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/**
 * The two algorithms of the compressed protocol. Each frame stands alone, so their working memory, hundreds of
 * KiB, belongs to the thread and not to the connection.
 */
public enum Compressor {
    ZLIB {
        @Override
        int compress(byte[] plain, int plainBytes, byte[] packed) {
            Deflater deflater = DEFLATER.get();
            deflater.reset();
            deflater.setInput(plain, 0, plainBytes);
            deflater.finish();
            int sizeBytes = deflater.deflate(packed);
            return deflater.finished() ? sizeBytes : packed.length;
        }

        @Override
        int decompress(byte[] packed, byte[] plain) {
            Inflater inflater = INFLATER.get();
            inflater.reset();
            inflater.setInput(packed);
            try {
                int sizeBytes = inflater.inflate(plain);
                return inflater.finished() ? sizeBytes : -1;
            } catch (DataFormatException e) {
                return -1;
            }
        }
    },
    ZSTD {
        @Override
        int compress(byte[] plain, int plainBytes, byte[] packed) {
            return ZSTD_PACKER.get().compressByteArray(packed, 0, packed.length, plain, 0, plainBytes);
        }

        @Override
        int decompress(byte[] packed, byte[] plain) {
            try {
                return ZSTD_UNPACKER.get().decompress(plain, packed);
            } catch (ZstdException e) {
                return -1;
            }
        }

        @Override
        int roomFor(int plainBytes) {
            return (int) Zstd.compressBound(plainBytes);
        }
    };

    /** MySQL's default. A client's own choice is not followed: high levels would stall an event loop. */
    public static final int ZSTD_LEVEL = 3;

    /** At zlib's default level, 6, as MySQL's. */
    private static final ThreadLocal<Deflater> DEFLATER = ThreadLocal.withInitial(Deflater::new);

    private static final ThreadLocal<Inflater> INFLATER = ThreadLocal.withInitial(Inflater::new);
    private static final ThreadLocal<ZstdCompressCtx> ZSTD_PACKER =
            ThreadLocal.withInitial(() -> new ZstdCompressCtx().setLevel(ZSTD_LEVEL));
    private static final ThreadLocal<ZstdDecompressCtx> ZSTD_UNPACKER = ThreadLocal.withInitial(ZstdDecompressCtx::new);

    /** What a login with these agreed capabilities uses; null for none. As in MySQL, zlib wins over zstd. */
    public static @Nullable Compressor agreed(int capabilities) {
        if (Capabilities.has(capabilities, Capabilities.ZLIB)) {
            return ZLIB;
        }
        return Capabilities.has(capabilities, Capabilities.ZSTD) ? ZSTD : null;
    }

    /** How large the output array of {@link #compress} must be at least. */
    int roomFor(int plainBytes) {
        return plainBytes;
    }

    /** Returns the packed size. The output is of use only if that is below the plain size. */
    abstract int compress(byte[] plain, int plainBytes, byte[] packed);

    /** Returns the plain size, or -1 if the input is damaged or does not fit. */
    abstract int decompress(byte[] packed, byte[] plain);
}
