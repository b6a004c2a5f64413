from cpn_dt.cli.main import main

if __name__ == "__main__":
    main()
