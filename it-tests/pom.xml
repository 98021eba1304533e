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

  <dependencies>
    <dependency>
      <groupId>com.mysql</groupId>
      <artifactId>mysql-connector-j</artifactId>
      <version>26.10.0</version>
    </dependency>
  </dependencies>
</project>
