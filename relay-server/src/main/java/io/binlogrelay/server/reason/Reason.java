package io.binlogrelay.server.reason;

import io.binlogrelay.storage.disk.FileErrors;
import io.netty.handler.codec.CodecException;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.FileSystemException;
import java.nio.file.InvalidPathException;
import java.time.DateTimeException;
import java.util.Locale;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The one way from a caught exception to text that a person reads; {@code ArchitectureTest} forbids the others. A message
 * that the relay wrote passes unchanged, and so do the system's words for a file error. A library's message never does:
 * it names classes and system calls, and differs between epoll and NIO and between Java releases.
 */
public final class Reason {
    private static final String OWN_CODE = "io.binlogrelay.";

    private Reason() {}

    /** A clause without a final full stop, to follow what was being tried. */
    public static String of(Throwable thrown) {
        Throwable failure = unwrapped(thrown);
        if (isOfFile(failure) || (isOwn(failure) && failure.getMessage() != null)) {
            return FileErrors.describe(failure);
        }
        String words = TlsReason.of(failure);
        words = words != null ? words : NetworkReason.of(failure);
        words = words != null ? words : ofRuntime(failure);
        if (words != null) {
            return words;
        }
        // Not a static field: the commands start faster without logging.
        LoggerFactory.getLogger(Reason.class).debug("An error for which the relay has no words", failure);
        return failure instanceof IllegalArgumentException
                ? "it is malformed"
                : "an unforeseen error, which the log shows at level debug";
    }

    private static Throwable unwrapped(Throwable failure) {
        boolean wraps = failure instanceof CompletionException
                || failure instanceof ExecutionException
                || failure instanceof UncheckedIOException
                || failure instanceof CodecException;
        Throwable cause = failure.getCause();
        return wraps && cause != null ? unwrapped(cause) : failure;
    }

    /** The relay also throws the JDK's types, so the place where an exception was made counts too. The JVM words some itself. */
    static boolean isOwn(Throwable failure) {
        if (failure instanceof NullPointerException || failure instanceof ClassCastException) {
            return false;
        }
        return failure.getClass().getName().startsWith(OWN_CODE)
                || Stream.of(failure.getStackTrace())
                        .limit(1)
                        .anyMatch(frame -> frame.getClassName().startsWith(OWN_CODE));
    }

    private static boolean isOfFile(Throwable failure) {
        return failure instanceof FileSystemException
                || failure instanceof FileNotFoundException
                || failure instanceof CharacterCodingException;
    }

    private static @Nullable String ofRuntime(Throwable failure) {
        if (failure.getClass() == IOException.class
                || failure instanceof NumberFormatException
                || failure instanceof DateTimeException) {
            return FileErrors.describe(failure);
        }
        if (failure instanceof EOFException
                || failure instanceof IndexOutOfBoundsException
                || failure instanceof BufferUnderflowException) {
            return "it ends too early";
        }
        if (failure instanceof InvalidPathException) {
            return "it is not a possible path";
        }
        if (failure instanceof TimeoutException) {
            return "it took too long";
        }
        if (failure instanceof CancellationException || failure instanceof InterruptedException) {
            return "it was called off";
        }
        if (failure instanceof RejectedExecutionException) {
            return "the relay is busy or shutting down";
        }
        if (failure instanceof OutOfMemoryError) {
            return mentions(failure, "direct")
                    ? "the memory for network buffers is used up"
                    : mentions(failure, "thread") ? "the system allows no more threads" : "the heap is full";
        }
        return null;
    }

    /** @param words in lower case */
    static boolean mentions(Throwable failure, String... words) {
        String message = String.valueOf(failure.getMessage()).toLowerCase(Locale.ROOT);
        return Stream.of(words).anyMatch(message::contains);
    }
}
