package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.PasswordHash;
import java.io.IOException;
import java.io.PrintWriter;
import java.security.SecureRandom;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "hash-password",
        description = {
            "Print the value of password_hash for a password from the terminal or standard input.",
            "The hash is fast and unsalted, as MySQL's logins demand, so it protects only a password that cannot be"
                    + " guessed."
        })
final class HashPasswordCommand implements Callable<Integer> {

    private static final String ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

    /** A replica's SOURCE_PASSWORD takes no more. */
    private static final int REPLICA_PASSWORD_BYTES = 32;

    private static final int SHORT_PASSWORD_CHARS = 16;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Option(names = "--generate", description = "Make up a random password, and print it on the line before its hash.")
    private boolean generate;

    @Override
    public Integer call() throws IOException, InterruptedException {
        PrintWriter out = spec.commandLine().getOut();
        PrintWriter err = spec.commandLine().getErr();
        String password = generate ? randomPassword() : PasswordInput.read(err);
        if (generate) {
            out.println(password);
        } else if (password.length() < SHORT_PASSWORD_CHARS) {
            err.println("Warning: so short a password can be found from its hash. --generate makes one that cannot.");
        } else if (password.getBytes(UTF_8).length > REPLICA_PASSWORD_BYTES) {
            err.println("Warning: a MySQL replica takes a password of at most " + REPLICA_PASSWORD_BYTES + " bytes.");
        }
        out.println(PasswordHash.of(password).text());
        return Exit.OK;
    }

    private static String randomPassword() {
        StringBuilder password = new StringBuilder();
        new SecureRandom()
                .ints(REPLICA_PASSWORD_BYTES, 0, ALPHABET.length())
                .forEach(index -> password.append(ALPHABET.charAt(index)));
        return password.toString();
    }
}
