package io.binlogrelay.server;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.ServiceLoader;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.Extension;

class ArchitectureTest {
    private static final String FILES = "java\\.nio\\.file\\..*|java\\.io\\.(RandomAccess)?File.*|.*\\.FileChannel";
    private static final String THREADS =
            "java\\.lang\\.Thread|java\\.util\\.concurrent\\..*Executor.*|.*EventLoopGroup";
    private static final String SOCKETS = "java\\.net\\..*|io\\.netty\\.(channel|bootstrap)\\..*|.*SocketChannel";

    private static JavaClasses main;

    @BeforeAll
    static void importMainClasses() {
        main = new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .importPackages("io.binlogrelay");
    }

    /** The graph is large, and the other tests of this JVM would collect garbage around it. */
    @AfterAll
    static void forgetMainClasses() {
        main = null;
    }

    @Test
    void protocolHasNoFilesNoThreadsAndNoOtherModule() {
        noClasses()
                .that()
                .resideInAPackage("io.binlogrelay.protocol..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(String.join("|", FILES, THREADS, "io\\.binlogrelay\\.(storage|server)\\..*"))
                .check(main);
    }

    @Test
    void storageHasNoSocketsAndKnowsOnlyBinlogTypes() {
        noClasses()
                .that()
                .resideInAPackage("io.binlogrelay.storage..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(SOCKETS + "|io\\.binlogrelay\\.(server|protocol\\.(?!binlog|gtid)).*")
                .check(main);
    }

    @Test
    void nothingThatServesClientsCanReachTheSourceButTheProxy() {
        noClasses()
                .that()
                .resideInAnyPackage("..server.downstream..", "..server.sql..", "..server.http..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..server.upstream..", "..server.proxy..")
                .check(main);
    }

    @Test
    void theSyncerKnowsNothingOfClients() {
        noClasses()
                .that()
                .resideInAPackage("..server.upstream..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..server.downstream..", "..server.sql..", "..server.proxy..")
                .check(main);
    }

    @Test
    void packagesHaveNoCycles() {
        slices().matching("io.binlogrelay.(**)").should().beFreeOfCycles().check(main);
    }

    @Test
    void everyPackageHasAJobAndIsNullChecked() {
        classes().should().resideOutsideOfPackages("..util..", "..common..").check(main);
        assertThat(main)
                .allSatisfy(type -> assertThat(type.getPackage().isAnnotatedWith(NullMarked.class))
                        .as("@NullMarked on %s", type.getPackageName())
                        .isTrue());
    }

    /** It comes from another module's test classes, and would go missing without a sound. */
    @Test
    void theLeakCheckIsOn() {
        assertThat(System.getProperty("junit.jupiter.extensions.autodetection.enabled"))
                .isEqualTo("true");
        assertThat(ServiceLoader.load(Extension.class))
                .anyMatch(extension -> extension.getClass().getSimpleName().equals("LeakCheck"));
    }
}
