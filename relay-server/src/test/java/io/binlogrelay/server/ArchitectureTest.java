package io.binlogrelay.server;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnitAccess;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.binlogrelay.server.transport.Transport;
import java.util.ServiceLoader;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
                .resideInAnyPackage("..server.upstream..", "..server.proxy..", "..server.client")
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

    /** Each row is a part of the syncer, of the MySQL port or of the store, and the sibling parts that it may use. */
    @ParameterizedTest(name = "{0}.{1}")
    @CsvSource({
        "server.upstream,   failure,    ''",
        "server.upstream,   threads,    failure",
        "server.upstream,   source,     failure threads",
        "server.upstream,   ingest,     failure threads source",
        "server.upstream,   repair,     failure threads source ingest",
        "server.upstream,   trysync,    failure threads source ingest repair",
        "server.downstream, connection, ''",
        "server.downstream, command,    connection",
        "server.downstream, login,      connection command",
        "server.downstream, dump,       connection dump.chunk dump.filtered dump.peer dump.start",
        "server.downstream, dump.chunk, ''",
        "server.downstream, dump.filtered, ''",
        "server.downstream, dump.peer,  ''",
        "server.downstream, dump.start, dump.peer",
        "storage,           disk,       ''",
        "storage,           index,      disk",
        "storage,           segment,    index",
        "storage,           lookup,     index segment",
        "storage,           local,      disk index segment",
        "storage,           recovery,   disk index segment local",
        "storage,           verify,     disk index segment local recovery"
    })
    void aPartUsesOnlyThePartsBelowIt(String parent, String part, String below) {
        String root = "io.binlogrelay." + parent;
        String[] allowed = Stream.of((part + " " + below).strip().split(" "))
                .map(name -> root + "." + name)
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage(root + "." + part)
                .should()
                .dependOnClassesThat(resideInAPackage(root + "..").and(not(resideInAnyPackage(allowed))))
                .check(main);
    }

    @Test
    void theMysqlClientAndTheProxyDoWithoutTheSyncer() {
        noClasses()
                .that()
                .resideInAnyPackage("..server.client", "..server.proxy")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..server.upstream..")
                .check(main);
    }

    @Test
    void onlyTheStoreChangesASegmentOrKnowsWhereItLies() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.binlogrelay.storage..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("io\\.binlogrelay\\.storage\\.(segment\\.(Catalog|FoundFile)|(local|recovery)\\..*)")
                .check(main);
    }

    @Test
    void readingASegmentNeedsNoPath() {
        noClasses()
                .that()
                .resideInAnyPackage("..storage.segment", "..storage.lookup", "..downstream.dump..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(FILES)
                .check(main);
    }

    @Test
    void decisionsUseNoDiskNoSocketAndNoThread() {
        noClasses()
                .that()
                .haveNameMatching(
                        ".*\\.(TrySync|SourceSelector|RetryPolicy|PurgePolicy|AheadOfRelay|FileNameResolver|OffsetReadings|TransactionAligner)(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(String.join(
                        "|",
                        FILES,
                        SOCKETS,
                        "java\\.util\\.concurrent\\..*",
                        ".*\\.(BinlogStore|StoreWriter|SegmentReader|Lookup|SourceConnection|OperatorLog|Counters)"))
                .check(main);
    }

    /** The exceptions work without a relay or before there is one, and so have threads of their own. */
    @Test
    void onlyTheRelayMakesThreads() {
        noClasses()
                .that()
                .haveNameNotMatching(
                        ".*\\.(server\\.Relay|transport\\.Transport|check\\.(Source|Archive)Check|cli\\.(Rehearsal|Preload|BackgroundPrepare|PrivateFolder)|offline\\.BucketSession)")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(".*(ThreadFactory|\\.Executors|ThreadPoolExecutor|ForkJoinPool|DefaultEventExecutor)")
                .orShould()
                .callMethod(Transport.class, "newGroup", String.class, int.class)
                .orShould()
                .callConstructorWhere(target(owner(equivalentTo(Thread.class))))
                .check(main);
    }

    /** Without an executor they would run on the JVM's common pool, which no shutdown waits for. */
    @Test
    void everyAsyncStepNamesItsExecutor() {
        assertThat(main.stream()
                        .<JavaCodeUnitAccess<?>>flatMap(type -> Stream.concat(
                                type.getMethodCallsFromSelf().stream(), type.getMethodReferencesFromSelf().stream()))
                        .filter(call -> call.getTargetOwner().isAssignableTo(CompletionStage.class)
                                && call.getName().endsWith("Async")))
                .isNotEmpty()
                .allSatisfy(call -> assertThat(call.getTarget().getRawParameterTypes())
                        .as(call.getDescription())
                        .anyMatch(type -> type.isEquivalentTo(Executor.class)));
    }

    /**
     * The classes that are left out either do the wording, or read a message without showing it, or show that of an exception
     * which only the relay or picocli can have thrown there.
     */
    @Test
    void aLibrarysMessageIsShownOnlyThroughReasonOrFileErrors() {
        noClasses()
                .that()
                .haveNameNotMatching(
                        ".*\\.(reason\\.\\w+|FileErrors|UnreadableException|ConfigErrors|S3Diagnosis|NeededRoom|cli\\.Main|EventView|TransactionHead)")
                .should()
                .callMethodWhere(target(nameMatching("getMessage|getLocalizedMessage|toString"))
                        .and(target(
                                owner(assignableTo(Throwable.class).and(not(resideInAPackage("io.binlogrelay..")))))))
                .because("Reason.of(e) words it, or in the store FileErrors.describe(e)")
                .check(main);
    }

    @Test
    void noTwoClassesShareAName() {
        assertThat(main.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .doesNotHaveDuplicates()
                .contains("Syncer", "TrySync", "SessionId", "Segment", "Generation", "DumpSession");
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
