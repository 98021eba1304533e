package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.ProcessBuilder.Redirect;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a password from standard input: twice and unseen if that is a terminal.
 *
 * <p>Java 17 has no Console once standard output is redirected, as in {@code hash=$(binlog-relay hash-password)}, and
 * the password would then show as it is typed. So {@code stty} finds the terminal and turns its echo off.
 */
final class PasswordInput {

    private static final int MAX_BYTES = 1024;

    private PasswordInput() {}

    /** @throws IOException with a message for the operator */
    static String read(PrintWriter prompts) throws IOException, InterruptedException {
        String settings = stty("-g");
        String password = settings == null ? piped() : typed(settings, prompts);
        if (password.isEmpty()) {
            throw new IOException("the password is empty");
        }
        return password;
    }

    private static String piped() throws IOException {
        String password = line();
        if (!line().isEmpty()) {
            throw new IOException("standard input must hold one line: the password");
        }
        return password;
    }

    private static String typed(String settings, PrintWriter prompts) throws IOException, InterruptedException {
        Signals.on("INT", () -> {
            restore(settings);
            System.exit(Exit.FAULT);
        });
        try {
            if (stty("-echo") == null) {
                throw new IOException("cannot turn the terminal's echo off; pipe the password in");
            }
            String password = ask("Password: ", prompts);
            if (!password.equals(ask("Again: ", prompts))) {
                throw new IOException("the two passwords differ");
            }
            return password;
        } finally {
            restore(settings);
        }
    }

    private static String ask(String prompt, PrintWriter prompts) throws IOException {
        prompts.print(prompt);
        prompts.flush();
        String answer = line();
        prompts.println();
        return answer;
    }

    /** As UTF-8 whatever the locale, like the config file. */
    private static String line() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int next = System.in.read(); next >= 0 && next != '\n'; next = System.in.read()) {
            if (bytes.size() == MAX_BYTES) {
                throw new IOException("the password is over " + MAX_BYTES + " bytes");
            }
            bytes.write(next);
        }
        try {
            String line = UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(bytes.toByteArray()))
                    .toString();
            return line.endsWith("\r") ? line.substring(0, line.length() - 1) : line;
        } catch (CharacterCodingException e) {
            throw new IOException("the password is not UTF-8 text", e);
        }
    }

    private static void restore(String settings) {
        try {
            stty(settings);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** What it prints. Null if standard input is no terminal, or the system has no such program. */
    private static @Nullable String stty(String argument) throws InterruptedException {
        try {
            Process stty = new ProcessBuilder("stty", argument)
                    .redirectInput(Redirect.INHERIT)
                    .redirectError(Redirect.DISCARD)
                    .start();
            String printed = new String(stty.getInputStream().readAllBytes(), UTF_8).strip();
            return stty.waitFor() == 0 ? printed : null;
        } catch (IOException missing) {
            return null;
        }
    }
}
