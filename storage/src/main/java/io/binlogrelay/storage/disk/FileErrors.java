package io.binlogrelay.storage.disk;

import java.io.EOFException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedChannelException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.time.DateTimeException;
import java.util.Objects;

/**
 * Puts a failure to use a file, or to read what it holds, into words for an operator. For the most common errors the JDK's
 * message is only a path, and the cause is in the name of the class. The system's own words, such as "No space left on
 * device", stay as they are, since those are what people search for.
 */
public final class FileErrors {
    private FileErrors() {}

    public static String describe(Throwable failure) {
        if (failure instanceof UncheckedIOException unchecked && unchecked.getCause() != null) {
            return describe(unchecked.getCause());
        }
        if (failure instanceof FileSystemException named && named.getReason() == null) {
            return named.getMessage() + ": " + meaningOf(named);
        }
        if (failure instanceof ClosedChannelException) {
            return "the file was closed meanwhile";
        }
        if (failure instanceof CharacterCodingException) {
            return "it is not UTF-8 text";
        }
        if (failure instanceof NumberFormatException) {
            return "a number is malformed or too large";
        }
        if (failure instanceof DateTimeException) {
            return "a time is malformed";
        }
        return Objects.requireNonNullElse(
                failure.getMessage(), failure instanceof EOFException ? "it ends too early" : "no cause was given");
    }

    private static String meaningOf(FileSystemException failure) {
        if (failure instanceof NoSuchFileException) {
            return "no such file or folder";
        }
        if (failure instanceof AccessDeniedException) {
            return "permission denied for user " + System.getProperty("user.name");
        }
        if (failure instanceof FileAlreadyExistsException) {
            return "something of that name is in the way";
        }
        if (failure instanceof DirectoryNotEmptyException) {
            return "the folder is not empty";
        }
        return failure instanceof NotDirectoryException ? "not a folder" : "the file system refused";
    }
}
