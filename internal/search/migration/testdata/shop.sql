-- Tables with what makes rows hard to find: a cycle of foreign keys, a missing parent, partitions and a zero date.
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
CREATE DATABASE /*!32312 IF NOT EXISTS*/ `shop` /*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci */;
USE `shop`;

DROP TABLE IF EXISTS `orders`;
CREATE TABLE `orders` (
  `id` bigint NOT NULL /*T![auto_rand] AUTO_RANDOM(5) */,
  `customer` int unsigned NOT NULL,
  `country` char(2) NOT NULL,
  `state` enum('new','paid') NOT NULL DEFAULT 'new',
  `changed` timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (`id`) /*T![clustered_index] CLUSTERED */,
  CONSTRAINT `placed_by` FOREIGN KEY (`customer`) REFERENCES `customers` (`id`) ON DELETE CASCADE,
  CONSTRAINT `sent_to` FOREIGN KEY (`country`) REFERENCES `atlas`.`countries` (`code`)
);

CREATE TABLE `customers` (
  `id` int unsigned NOT NULL AUTO_INCREMENT,
  `email` varchar(80) NOT NULL,
  `seen` datetime NOT NULL DEFAULT '0000-00-00 00:00:00',
  `last_order` bigint DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `email` (`email`),
  CONSTRAINT `latest` FOREIGN KEY (`last_order`) REFERENCES `orders` (`id`) ON DELETE SET NULL
);

CREATE TABLE `events` (`id` binary(16) NOT NULL, `day` date NOT NULL, `body` json, PRIMARY KEY (`id`, `day`))
/*!50100 PARTITION BY RANGE (year(`day`))
(PARTITION p2021 VALUES LESS THAN (2022), PARTITION p2022 VALUES LESS THAN (2023), PARTITION p2023 VALUES LESS THAN (2024)) */;

CREATE TABLE `staged` (`id` binary(16) NOT NULL, `day` date NOT NULL, `body` json, PRIMARY KEY (`id`, `day`));
