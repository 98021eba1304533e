package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.archive.offline.BucketSession;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.security.Security;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.HelpCommand;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point. An operator's mistake gets a message and an exit code; only a bug gets a stack trace. */
@Command(
        name = "binlog-relay",
        description = "A MySQL replication relay: one binlog stream in, thousands out.",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        subcommands = {
            ServeCommand.class,
            CheckCommand.class,
            VerifyCommand.class,
            LocateCommand.class,
            UndoCommand.class,
            ExportCommand.class,
            FindCommand.class,
            TopCommand.class,
            StatusCommand.class,
            ReloadCommand.class,
            HashPasswordCommand.class,
            PrepareCommand.class,
            HelpCommand.class
        },
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {"0:fine", "1:a fault was found", "2:bad usage or config"},
        footerHeading = "%nEnvironment of the launcher in the .deb and the tar.gz:%n",
        footer = {
            "  JAVA_HOME          the Java to run, version 17 or later",
            "  BINLOG_RELAY_OPTS  more JVM flags, such as -Xmx4g"
        })
public final class Main {
    private final BucketSession.Opener buckets;

    private Main(BucketSession.Opener buckets) {
        this.buckets = buckets;
    }

    /** How the commands of this run reach an archive. */
    static BucketSession.Opener buckets(CommandSpec command) {
        return ((Main) command.root().userObject()).buckets;
    }

    public static void main(String[] args) {
        // Building picocli's model of the commands would take longer than all the rest.
        if (args.length == 1 && (args[0].equals("--version") || args[0].equals("-V"))) {
            System.out.println(Version.text());
            return;
        }
        // A failover may move the source's name. The JVM reads these once, before its first lookup.
        Security.setProperty("networkaddress.cache.ttl", "0");
        Security.setProperty("networkaddress.cache.negative.ttl", "0");
        if (args.length > 0 && args[0].equals("serve")) {
            Preload.begin();
        } else {
            // The operator's copy may name log files, which must not be made or rolled by whoever runs another command.
            System.setProperty("log4j2.configurationFile", "classpath:log4j2.properties");
        }
        PrintWriter out = new PrintWriter(new OutputStreamWriter(System.out, UTF_8), true);
        PrintWriter err = new PrintWriter(new OutputStreamWriter(System.err, UTF_8), true);
        System.exit(run(out, err, args));
    }

    static int run(PrintWriter out, PrintWriter err, String... args) {
        return run(BucketSession::toS3, out, err, args);
    }

    static int run(BucketSession.Opener buckets, PrintWriter out, PrintWriter err, String... args) {
        int exitCode = new CommandLine(new Main(buckets))
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler(Main::badUsage)
                .setExecutionExceptionHandler(Main::failed)
                .execute(args);
        out.flush();
        err.flush();
        return exitCode;
    }

    private static int badUsage(ParameterException mistake, String[] args) {
        CommandLine command = mistake.getCommandLine();
        PrintWriter err = command.getErr();
        if (args.length == 0) {
            command.usage(err);
        } else {
            err.println(wording(mistake));
            UnmatchedArgumentException.printSuggestions(mistake, err);
            err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        }
        return Exit.BAD_USAGE;
    }

    /** picocli writes for users, except that it names Java's types and counts arguments from 0. */
    private static String wording(ParameterException mistake) {
        if (mistake instanceof UnmatchedArgumentException unmatched && !unmatched.isUnknownOption()) {
            String what = mistake.getCommandLine().getParent() == null ? "Unknown command" : "Unexpected argument";
            return what + ": '" + unmatched.getUnmatched().get(0) + "'";
        }
        return String.valueOf(mistake.getMessage())
                .replaceFirst("is not an? (int|long)$", "is not a whole number, or is too large");
    }

    private static int failed(Exception failure, CommandLine command, ParseResult arguments) throws Exception {
        PrintWriter err = command.getErr();
        if (failure instanceof ConfigException config) {
            config.errors().forEach(err::println);
            return Exit.BAD_USAGE;
        }
        Throwable cause = failure instanceof UncheckedIOException ? failure.getCause() : failure;
        if (cause instanceof IOException io) {
            err.println("binlog-relay: " + Wording.printable(Reason.of(io)));
            return io instanceof ResultFile.Refused ? Exit.BAD_USAGE : Exit.FAULT;
        }
        throw failure;
    }

    /** Reads the version from the jar's manifest. */
    static final class Version implements IVersionProvider {
        static String text() {
            String version = Main.class.getPackage().getImplementationVersion();
            return "binlog-relay ".concat(Objects.requireNonNullElse(version, "(not packaged)"));
        }

        @Override
        public String[] getVersion() {
            return new String[] {text()};
        }
    }
}
