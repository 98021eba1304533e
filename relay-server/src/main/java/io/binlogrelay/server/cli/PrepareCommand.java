package io.binlogrelay.server.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
        name = "prepare",
        description = {
            "Make the class-data archive that shortens every later start.",
            "The .deb does this by itself, and so does serve if it may write to the installation."
        })
final class PrepareCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Override
    public Integer call() throws IOException, InterruptedException {
        ClassArchive archive = ClassArchive.ofLauncher(/* lowPriority= */ false);
        if (archive == null) {
            throw new IOException("there is no place for a class-data archive. Run bin/binlog-relay as the owner of its"
                    + " lib folder, or set CACHE_DIRECTORY to a folder that only you can write."
                    + " The launcher also uses no archive outside Linux, if java is a wrapper script"
                    + " and JAVA_HOME is unset, or if BINLOG_RELAY_OPTS has flags for class data");
        }
        archive.make();
        spec.commandLine().getOut().println("The class-data archive is " + archive.file());
        return Exit.OK;
    }
}
