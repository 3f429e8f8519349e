job "nightly" {
  name = "Nightly report"
  type = "batch"

  periodic {
    cron             = "0 3 * * *"
    prohibit_overlap = true
  }

  secret "db" {
    provider = "nomad"
    path     = "nomad/jobs/nightly"
  }

  task "report" {
    driver = "exec"

    config {
      command = "report"
    }

    meta {
      text   = "${lower("AB")} ${trimspace(" c ")} ${chomp("d\n\n")} ${replace("a-b", "-", "+")} ${substr("hello", 1, 3)}"
      ends   = "${trimprefix("ab", "a")} ${trimsuffix("ab", "b")} ${basename("/a/b")} ${dirname("/a/b")} ${strlen("abc")}"
      hashes = "${md5("a")} ${sha1("a")} ${sha256("a")} ${sha512("a")} ${urlencode("a b&c")}"
      json   = jsonencode({ b = "<x>", a = [1, true] })
      lists  = join(" ", flatten([sort(["b", "a"]), distinct(["c", "c"]), compact(["", "d"]), slice(split(",", "e,f,g"), 1, 2)]))
      sums   = "${floor(1.5)} ${ceil(1.5)} ${abs(-2)} ${min(3, 1, 2)} ${length(range(3))} ${join("", range(3, 1))} ${10 - (2 - 1)}"
      picks  = "${element(["a", "b"], 3)} ${contains(["a"], "a")} ${coalesce(null, "x")} ${coalescelist([], ["y"])[0]}"
      maps   = jsonencode([values(zipmap(["a"], ["b"])), { for word in ["a", "a"] : word => 1... }])
      base64 = "${base64encode("a")} ${base64encode("ab")} ${base64encode("user:pass")}"
      lines  = indent(2, "a\nb")
      escape = "\u001b[1m \"q\" \\ \t"
    }

    template {
      destination = "local/indented"
      data        = <<EOF
  all lines
   
  are indented
EOF
    }
  }

  group "send" {
    vault {
      role = "mail"
    }

    task "send" {
      driver = "exec"
      config {
        command = "mail"
      }
    }

    task "own" {
      driver = "exec"
      config {
        command = "true"
      }
      vault {
        env = false
      }
    }
  }
}
