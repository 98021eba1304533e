<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.binlogrelay</groupId>
    <artifactId>binlog-relay-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>it-tests</artifactId>
  <description>The packaged jar against real MySQL; the fault proxy, the benchmark and the demo.</description>

  <properties>
    <!-- Classes that run at once. They mostly wait for servers. -->
    <it.forks>2</it.forks>
    <!-- Tags to leave out. -->
    <it.without>soak</it.without>
  </properties>

  <!-- No module of the relay is listed here: these tests know it only as a process. -->
  <dependencies>
    <dependency>
      <groupId>com.mysql</groupId>
      <artifactId>mysql-connector-j</artifactId>
      <version>26.10.0</version>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>testcontainers-mysql</artifactId>
      <version>2.0.5</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.20</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.13.2</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
          <systemPropertyVariables>
            <junit.jupiter.execution.timeout.default>5m</junit.jupiter.execution.timeout.default>
            <org.slf4j.simpleLogger.defaultLogLevel>warn</org.slf4j.simpleLogger.defaultLogLevel>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <id>side-by-side</id>
            <goals>
              <goal>integration-test</goal>
            </goals>
            <configuration>
              <forkCount>${it.forks}</forkCount>
              <excludedGroups>alone,${it.without}</excludedGroups>
            </configuration>
          </execution>
          <execution>
            <id>alone</id>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
            <configuration>
              <groups>alone</groups>
              <excludedGroups>${it.without}</excludedGroups>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <!-- The class path for scripts that run the demo and the benchmark. -->
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputFile>${project.build.directory}/classpath</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
