package io.binlogrelay.server.client;

import io.netty.handler.codec.DecoderException;
import java.io.IOException;

/** Tells what a server or the network can cause from a bug of ours, so that callers can do so by type alone. */
final class Failures {
    private Failures() {}

    /**
     * Netty's TLS handler wraps whatever the server's bytes provoke in a DecoderException, and a lack of buffer memory
     * may pass. Both become an IOException with the same message. Anything else stays what it is.
     */
    static Throwable fromPipeline(Throwable cause) {
        return cause instanceof DecoderException || cause instanceof OutOfMemoryError
                ? new IOException(cause.getMessage(), cause)
                : cause;
    }
}
